"""Any stored value as words for a person, and never as JSON."""

import json
import re
from typing import Any

from ..history.message_text import payload_text
from ..support import redaction

_MEDIA = {
    "image": "image",
    "input_image": "image",
    "image_url": "image",
    "audio": "audio",
} | dict.fromkeys(("document", "file", "input_file", "resource", "resource_link"), "file")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_DEEPEST = 12


def get(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def first(value: Any, *keys: str) -> str:
    """The first of these keys that holds some text."""
    return next((found for key in keys if isinstance(found := get(value, key), str) and found), "")


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def decoded(value: Any) -> Any:
    """The object that a string encodes, or else the value itself."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def unwrapped(result: Any) -> Any:
    """A tool's result, with its output out of the JSON that Codex wraps it in."""
    inner = decoded(get(result, "output"))
    if not isinstance(inner, dict) or inner.keys() != {"output", "metadata"}:
        return result
    if (code := get(inner, "metadata", "exit_code")) is None:
        return result
    failed = {"status": "error"} if code and not first(result, "status") else {}
    return result | {"output": inner["output"]} | failed


def redacted(value: Any) -> Any:
    """Colour codes go first, since they hide a secret from the rules that find it."""
    try:
        return redaction.redact(_uncoloured(value))
    except RecursionError:
        return redaction.REDACTED


def _uncoloured(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_uncoloured, value))
    if isinstance(value, dict):
        return dict(zip(value, map(_uncoloured, value.values()), strict=True))
    return _COLOUR.sub("", value) if isinstance(value, str) else value


def media(block: Any) -> str:
    """A mark in place of an image or a file. Empty for any other block."""
    kind = _MEDIA.get(first(block, "type"))
    name = first(block, "name", "filename", "title") or first(get(block, "resource"), "uri")
    return "" if kind is None else f"[{kind}: {name}]" if name else f"[{kind}]"


def words(value: Any, depth: int = 0) -> str:
    """An object is a line for each key. Colour codes and encoded data are left out."""
    if isinstance(value, str):
        return _COLOUR.sub("", payload_text(value)).strip("\r\n").rstrip()
    if not isinstance(value, dict | list):
        return "" if value is None else json.dumps(value)
    if depth > _DEEPEST:
        return "…"
    if isinstance(value, list):
        return "\n".join(filter(None, (words(item, depth + 1) for item in value)))
    if mark := media(value):
        return mark
    if first(value, "type").endswith("text") and "text" in value:
        return words(value["text"], depth + 1)
    lines = []
    for key, item in value.items():
        if text := words(item, depth + 1):
            is_block = "\n" in text or isinstance(item, dict)
            lines.append(
                f"{key}:" + (f"\n{text}".replace("\n", "\n  ") if is_block else f" {text}")
            )
    return "\n".join(lines)
