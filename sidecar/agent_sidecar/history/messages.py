"""The history in a form that a model API accepts."""

import hashlib
import json
import math
import re
from collections.abc import Iterator
from typing import Any

import attrs

from agent_sidecar_protocol import Event, Messages
from agent_sidecar_protocol.converter import converter
from agent_sidecar_protocol.framing import to_json, well_formed

from ..store import events
from ..store.database import Database
from .event_log import since_reset
from .turn_state import INTERRUPTED, call_id, interrupted_result, tool_name

_MAX_ID_LENGTH = 40  # OpenAI's chat API has the lowest limit
_TYPES = (events.MESSAGE, events.TOOL_CALL, events.TOOL_RESULT)


def history(db: Database, max_bytes: int | None) -> Messages:
    live = since_reset(db)
    room = math.inf if max_bytes is None else max_bytes - len("[")
    opening: list[Event] = []
    trimmed = False
    if live.compaction:  # it stands for all that came before, so it is the last to go
        compaction, size = _clean([live.compaction])
        if size <= room:
            opening, room = compaction, room - size
        else:
            trimmed = True
    kept: list[list[Event]] = []
    for unit, size in map(_clean, _units_backward(db, live.after)):
        if size > room:
            trimmed = True
            break
        kept.append(unit)
        room -= size
    rest = [event for unit in reversed(kept) for event in unit]
    return Messages(events=opening + rest, trimmed=trimmed, warnings=live.warnings)


def _units_backward(db: Database, cutoff: int) -> Iterator[list[Event]]:
    """Each message alone, and each call with its result. A result without a call is left out."""
    results: dict[str, Event] = {}
    used_ids: set[str] = set()
    for event in events.backward(db, _TYPES, events.last_of(db, events.RESET)):
        if event.sequence <= cutoff:
            # No summary can tell of a result that came after it, so that one's call comes back.
            if not results:
                return
            if event.type == events.TOOL_RESULT and _is_real(event):
                results.pop(call_id(event), None)
            if event.type != events.TOOL_CALL or call_id(event) not in results:
                continue
        if event.type == events.MESSAGE:
            if isinstance(events.field(event, "role"), str) and (said := _without_blanks(event)):
                yield [said]
        elif event.type == events.TOOL_RESULT:
            # The first real result wins, and one that says "interrupted" only where none came.
            if (call := call_id(event)) not in results or _is_real(event):
                results[call] = event
        elif isinstance(event.payload, dict):
            call = call_id(event)
            result = results.pop(call, None) or _made_up_result(event)
            unique = call and _acceptable(call)
            while not unique or unique in used_ids:
                unique = _acceptable(f"{unique}_{event.sequence}")
            used_ids.add(unique)
            yield [_with(event, id=unique), _with(result, toolCallId=unique)]


def _without_blanks(message: Event) -> Event | None:
    """The message less its blank text, which model APIs refuse. None if nothing else is left."""
    content, attachments = (events.field(message, key) for key in ("content", "attachments"))
    if isinstance(content, list):
        content = [block for block in content if not _is_blank(block)]
    if content and not _is_blank(content):
        return _with(message, content=content)
    if isinstance(attachments, list) and attachments:
        rest = {key: value for key, value in message.payload.items() if key != "attachments"}
        return attrs.evolve(message, payload={**rest, "content": attachments})
    return None


def _is_blank(block: Any) -> bool:
    text = block.get("text") if isinstance(block, dict) else block
    return isinstance(text, str) and not text.strip()


def _acceptable(call: str) -> str:
    """A call's id as every model API takes it. Different ids stay different."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", call)
    if plain == call and len(call) <= _MAX_ID_LENGTH:
        return call
    digest = hashlib.sha256(ascii(call).encode()).hexdigest()[:10]
    return f"{plain[: _MAX_ID_LENGTH - 11]}_{digest}"


def _is_real(result: Event) -> bool:
    return bool(events.field(result, "status") != INTERRUPTED)


def _made_up_result(call: Event) -> Event:
    payload = interrupted_result(call_id(call), tool_name(call))
    return attrs.evolve(call, sequence=0, type=events.TOOL_RESULT, payload=payload, id=None)


def _with(event: Event, **fields: Any) -> Event:
    payload = event.payload if isinstance(event.payload, dict) else {}
    return attrs.evolve(event, payload={**payload, **fields})


def _clean(unit: list[Event]) -> tuple[list[Event], int]:
    """The events as well-formed Unicode, and what they add to the size of a JSON array."""
    text = to_json(converter.unstructure(unit, list[Event]))
    if (mended := well_formed(text)) != text:
        unit = converter.structure(json.loads(mended), list[Event])
    return unit, len(mended.encode()) - len("[")
