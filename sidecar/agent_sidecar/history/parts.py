"""Content in the shape of any API or agent, read as text, media and signed reasoning."""

import base64
import json
import re
from typing import Any

import attrs

from agent_sidecar_protocol.framing import to_json, well_formed

PDF = "application/pdf"

_TEXT_TYPES = ("text", "input_text", "output_text")
_IMAGE_TYPES = ("image", "image_url", "input_image", "local_image", "localImage")
_FILE_TYPES = ("file", "input_file", "document", "blob", "resource", "audio", "input_audio")
_THOUGHT_TYPES = ("thinking", "redacted_thinking", "reasoning")
_GEMINI_KEYS = ("inlineData", "inline_data", "fileData")
# Where a block may nest its details, and what it may call its bytes or their address.
_HOLDERS = ("source", "image_url", "file", "resource", *_GEMINI_KEYS)
_PLACES = ("data", "base64", "blob", "file_data", "image", "image_url", "url", "fileUri")
_MEDIA_TYPE_KEYS = ("media_type", "mediaType", "mime_type", "mimeType", "mime")
_NAME_KEYS = ("filename", "path", "name", "displayName", "uri", "url", "fileUri")

_MAGIC = {
    "image/png": re.compile(rb"\x89PNG"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
    PDF: re.compile(rb"%PDF"),
}
_BASE64 = re.compile(r"[A-Za-z0-9+/]{16,}")
_MAX_ARGUMENT_DEPTH = 100


@attrs.frozen
class Media:
    """An image or a PDF. It has a `media_type` and base64 `data`, or a `url`, or a `file_id`."""

    media_type: str = ""
    data: str = ""
    url: str = ""
    file_id: str = ""
    provider: str = ""
    """The one that knows `file_id`."""
    detail: str = "auto"

    @property
    def address(self) -> str:
        return self.url or f"data:{self.media_type};base64,{self.data}"


@attrs.frozen
class Thought:
    """Reasoning that only `provider` can check."""

    provider: str
    signature: str
    text: str = ""
    id: str = ""
    is_redacted: bool = False


Part = str | Media


def parts(*contents: Any) -> list[Part | Thought]:
    """Blank text is left out. What is no block of a known kind becomes JSON text."""
    found = (part(block) for content in contents for block in blocks(content))
    return [one for one in found if not isinstance(one, str) or one.strip()]


def blocks(content: Any) -> list[Any]:
    """A list with no block of a known kind in it is a tool's own JSON, and stays in one piece."""
    if isinstance(content, dict) and has_blocks(content.get("content")):  # as MCP answers
        rest = {key: value for key, value in content.items() if key != "content" and value}
        return [*content["content"], rest] if rest else content["content"]
    if has_blocks(content):
        return list(content)
    return [] if content is None else [content]


def has_blocks(content: Any) -> bool:
    return isinstance(content, list) and any(
        is_text(block) or is_media(block) or is_thought(block) for block in content
    )


def is_text(block: Any) -> bool:
    return (
        isinstance(block, dict)
        and isinstance(block.get("text"), str)
        and (block.get("type") in _TEXT_TYPES or len(block) == 1)
    )


def is_media(block: Any) -> bool:
    if not isinstance(block, dict):
        return False
    # A tool's own JSON may well say `"type": "file"`, so a file must also say where it is.
    if block.get("type") in _FILE_TYPES:
        return any(key in block for key in (*_HOLDERS, *_PLACES, "file_id", "input_audio"))
    return block.get("type") in _IMAGE_TYPES or any(key in block for key in _GEMINI_KEYS)


def is_thought(block: Any) -> bool:
    return isinstance(block, dict) and block.get("type") in _THOUGHT_TYPES


def part(block: Any) -> Part | Thought:
    if is_text(block):
        return str(block["text"])
    if is_media(block):
        return _media(block)
    if is_thought(block):
        return _thought_in_content(block) or ""
    return as_text(block)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value)


def thought(payload: Any) -> Thought | None:
    """That of a `reasoning` event. None unless it is signed."""
    provider, signature = _string(payload, "provider"), _string(payload, "signature")
    if not (provider and signature):
        return None
    text, item = _string(payload, "content"), _string(payload, "id")
    return Thought(provider, signature, text, item, bool(payload.get("redacted")))


def arguments(given: Any) -> dict[str, Any]:
    """A call's arguments as the object that every API wants. Anything else goes under `input`."""
    if given is None or given == "":
        return {}
    if not isinstance(given, str):
        return given if isinstance(given, dict) else {"input": given}
    try:
        # Encoding refuses NaN, and shows the lone surrogates that escapes had hidden.
        parsed = json.loads(well_formed(to_json(json.loads(given))))
    except (ValueError, RecursionError):
        return {"input": given}
    return parsed if isinstance(parsed, dict) and _is_shallow(parsed) else {"input": given}


def _is_shallow(value: Any) -> bool:
    level = [value]
    for _ in range(_MAX_ARGUMENT_DEPTH):
        nested = (one for one in level if isinstance(one, dict | list))
        level = [x for one in nested for x in (one.values() if isinstance(one, dict) else one)]
        if not level:
            return True
    return False


def _thought_in_content(block: dict[str, Any]) -> Thought | None:
    """A host may store an API's answer as it came."""
    if block["type"] == "reasoning":
        summary = "\n".join(_string(one, "text") for one in _items(block.get("summary")))
        signature = _string(block, "encrypted_content")
        found = Thought("openai", signature, summary, _string(block, "id"))
    else:
        signature, is_redacted = _string(block, "signature", "data"), block["type"] != "thinking"
        found = Thought("anthropic", signature, _string(block, "thinking"), "", is_redacted)
    return found if signature else None


def _media(block: dict[str, Any]) -> Part:
    """What no API takes becomes a note that says so. No file is read, and no address fetched."""
    about = dict(block)
    for holder in _HOLDERS:
        if isinstance(nested := about.get(holder), dict):
            about |= nested
    place, declared = _string(about, *_PLACES), _string(about, *_MEDIA_TYPE_KEYS)
    is_image = block.get("type") in _IMAGE_TYPES or declared.startswith("image/")
    detail = about["detail"] if about.get("detail") in ("low", "high") else "auto"
    if about.get("type") == "text" and (text := _string(about, "data")):
        return text
    if text := _string(block.get("resource"), "text"):
        return text
    if place.startswith(("https://", "http://")):
        if is_image:
            return Media(url=place, detail=detail)
    elif found := _embedded(place):
        return Media(*found, detail=detail)
    elif is_image and (file_id := _string(about, "file_id")):
        provider = "anthropic" if "source" in block else "openai"
        return Media(file_id=file_id, provider=provider, detail=detail)
    name = _string(about, *_NAME_KEYS)
    name = declared if name.startswith("data:") else name or declared
    kind = "An image" if is_image else "A file"
    return f"[{kind} is left out: {name[:200]}]" if name else f"[{kind} is left out.]"


def _embedded(place: str) -> tuple[str, str] | None:
    """The media type and the base64. The bytes decide the type, as they do for the APIs."""
    data = place.partition(";base64,")[2] if place.startswith("data:") else place
    data = "".join(data.split()).rstrip("=").replace("-", "+").replace("_", "/")
    if len(data) % 4 == 1 or not _BASE64.fullmatch(data):
        return None
    start = base64.b64decode(data[:16])
    media_type = next((name for name, magic in _MAGIC.items() if magic.match(start)), None)
    return (media_type, data + "=" * (-len(data) % 4)) if media_type else None


def _string(holder: Any, *keys: str) -> str:
    values = (holder.get(key) for key in keys) if isinstance(holder, dict) else ()
    return next((value for value in values if value and isinstance(value, str)), "")


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
