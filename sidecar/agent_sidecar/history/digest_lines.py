"""One event as one short line of the resume digest, without its secrets or any tool's output."""

import itertools
import json
import math
import re
from decimal import Decimal
from typing import Any

from agent_sidecar_protocol.framing import well_formed

from ..store.events import JOB_STOP, WHITE_SPACE
from ..support.redaction import redact, redact_text
from .job_reports import has_failed

_MAX_BYTES = 500

# What a call was about. An argument that is not named here may be a command or a file's body.
_ARGUMENTS = frozenset(
    {"path", "file", "file_path", "filepath", "filename", "dir", "directory", "cwd", "workdir"}
    | {"pattern", "glob", "query", "regex", "expression", "match", "url", "name"}
    | {"offset", "limit", "start_line", "end_line", "max_lines", "byte_offset", "byte_limit"}
)

_WORD = re.compile(f"[^{WHITE_SPACE}]+")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}


def line(sequence: int, type: str, payload: Any) -> str:
    shown: Any
    if type == "tool_call":
        shown = _call(payload)
    elif type == "tool_result":
        shown = redact(_result(payload))
    elif type == JOB_STOP and has_failed(payload):
        shown = _failure(redact(payload))
    else:
        shown = redact(payload)
    text = _collapse(_flatten(shown)) or _compact(shown)
    label = _collapse(_CONTROL.sub(" ", redact_text(type)))
    return f"- #{sequence} {_cut(label)}: {_cut(text)}"


def _failure(stop: dict[str, Any]) -> str:
    """The summary comes last, since it may read as a success and the line may be cut."""
    status = stop.get("status") if has_failed({"status": stop.get("status")}) else "error"
    labelled = {"status": status, "job": stop.get("jobId")}
    labelled |= {key: stop.get(key) for key in ("error", "summary")}
    return "; ".join(f"{key}: {_flatten(value)}" for key, value in labelled.items() if value)


def _result(payload: Any) -> dict[str, str]:
    if not isinstance(payload, dict):
        return {}
    kept = {key: "" if payload.get(key) is None else payload[key] for key in ("name", "status")}
    return kept if all(isinstance(value, str) for value in kept.values()) else {}


def _call(payload: Any) -> dict[str, Any]:
    """Arguments are redacted before encoding, whose escapes would hide where a value ends."""
    if not isinstance(payload, dict):
        return {}
    call = {key: redact(payload[key]) for key in ("id", "name") if key in payload}
    name = payload.get("name")
    # To an editing tool, `search` is a piece of the file.
    is_grep = isinstance(name, str) and _collapse(name).lower() == "grep"
    allowed = _ARGUMENTS | {"search"} if is_grep else _ARGUMENTS
    fields = [
        f"{_compact(key)}:{_argument(value)}"
        for key, value in sorted(_arguments(payload.get("arguments")).items())
        if key.lower() in allowed and isinstance(value, str | int | float)
    ]
    if fields:
        call["arguments"] = "{" + ",".join(fields) + "}"
    return call


def _arguments(given: Any) -> dict[str, Any]:
    if isinstance(given, str):
        try:
            given = json.loads(
                given, parse_int=_finite, parse_float=_finite, parse_constant=_finite
            )
        except (ValueError, RecursionError):
            return {}
    return given if isinstance(given, dict) else {}


def _finite(literal: str) -> float:
    if not math.isfinite(number := float(literal)):
        raise ValueError("not a finite number")
    return number


def _argument(value: str | float) -> str:
    if isinstance(value, str | bool):
        return _compact(redact(value))
    number = _shortest(value)
    return format(number, "f" if -6 <= number.adjusted() < 21 else "e")


def _flatten(payload: Any) -> str:
    parts = []
    pending = [payload]
    while pending:
        match value := pending.pop():
            case str():
                parts.append(value)
            case bool():
                parts.append(_compact(value))
            case int() | float():
                parts.append(_number(value))
            case list():
                pending += reversed(value)
            case {"summary": str(summary)} if _WORD.search(summary):
                parts.append(summary)
            case {"partial": True, "role": _}:
                pending.append({key: one for key, one in value.items() if key != "partial"})
            case dict():
                pending += (value[key] for key in sorted(value, reverse=True))
    return " ".join(parts)


def _number(value: float) -> str:
    number = _shortest(value)
    if -4 <= number.adjusted() < 6:
        return format(number, "f")
    digits, _, exponent = format(number, "e").partition("e")
    return f"{digits}e{int(exponent):+03}"


def _shortest(value: float) -> Decimal:
    """The fewest digits that give back the same double. Some integers are too large for one."""
    try:
        return Decimal(repr(float(value))).normalize()
    except OverflowError:
        return Decimal(value).normalize()


def _compact(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    return text.translate(_ESCAPES)


def _collapse(text: str) -> str:
    """Stops at more words than a line can hold."""
    return " ".join(word[0] for word in itertools.islice(_WORD.finditer(text), _MAX_BYTES))


def _cut(text: str) -> str:
    return well_formed(text[:_MAX_BYTES]).encode()[:_MAX_BYTES].decode(errors="ignore")
