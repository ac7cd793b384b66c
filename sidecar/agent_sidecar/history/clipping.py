"""Making an event's long values short, with a marker in place of what goes."""

from typing import Any

import attrs

from agent_sidecar_protocol import Event
from agent_sidecar_protocol.framing import to_json, well_formed

from . import parts
from .conversation import REASONING

_MARKER_BYTES = 40
_NAMES = ("role", "id", "toolCallId", "name", "status", "stopReason")


def size(value: Any) -> int:
    """As compact JSON in UTF-8."""
    text = to_json(value)
    return len(text) if text.isascii() else len(text.encode(errors="surrogatepass"))


def clip(event: Event, limit: int) -> Event:
    """Each value of the payload is cut to about `limit` bytes. What is signed cannot be cut."""
    if event.type == REASONING or not isinstance(event.payload, dict):
        return event
    payload = {
        key: value
        if key in _NAMES
        else (_arguments if key == "arguments" else _value)(value, limit)
        for key, value in event.payload.items()
    }
    return attrs.evolve(event, payload=payload)


def _value(value: Any, limit: int) -> Any:
    if isinstance(value, str):
        return _text(value, limit)
    if size(value) <= limit + _MARKER_BYTES:
        return value
    if parts.has_blocks(blocks := parts.blocks(value)):
        return _blocks(blocks, limit)
    text = _text(to_json(value), limit)
    return [_text_block(text)] if isinstance(value, list) else text


def _blocks(blocks: list[Any], limit: int) -> list[Any]:
    """Media stay whole for as long as they fit. The text between them is joined, and then cut."""
    room = limit
    kept: list[Any] = []
    for block in blocks:
        if parts.is_media(block) and (needed := size(block)) <= room:
            room -= needed
        elif not parts.is_thought(block):
            part = parts.part(block)
            is_image = isinstance(part, parts.Media) and part.media_type != parts.PDF
            marker = f"[{'An image' if is_image else 'A file'} of {size(block)} bytes is clipped.]"
            text = part if isinstance(part, str) else marker
            if not kept or not isinstance(kept[-1], list):
                kept.append([])
            kept[-1].append(text)
            continue
        kept.append(block)
    share = limit // max(sum(isinstance(one, list) for one in kept), 1)
    return [
        _text_block(_text("\n".join(one), share)) if isinstance(one, list) else one for one in kept
    ]


def _arguments(given: Any, limit: int) -> Any:
    """They stay an object, or a string that encodes one, and short ones such as a path stay."""
    if size(given) <= limit + _MARKER_BYTES:
        return given
    whole = parts.arguments(given)
    cut = {key: _value(value, limit) for key, value in whole.items()}
    if size(cut) > 4 * limit:
        cut = {"input": _text(to_json(whole), limit)}
    return to_json(cut) if isinstance(given, str) else cut


def _text(text: str, limit: int) -> str:
    """The start and the end stay, since an output's verdict is often its last line."""
    data = well_formed(text).encode()
    if len(data) <= limit + _MARKER_BYTES:
        return text
    half = max(limit // 2, 1)
    start, end = (piece.decode(errors="ignore") for piece in (data[:half], data[-half:]))
    gone = len(data) - len(start.encode()) - len(end.encode())
    return f"{start}\n[{gone} bytes are clipped.]\n{end}"


def _text_block(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}
