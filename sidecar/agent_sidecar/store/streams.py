"""Appending a host's events, of which some arrive in pieces.

A message's first delta stores it as partial and aborted, and the whole message replaces that. So
the log is right at every moment, and nothing needs mending after a kill.
"""

import agent_sidecar_protocol as wire

from ..support import clock
from . import contents, events
from .database import Database

_BEGUN = {"role": "assistant", "content": "", "stopReason": "aborted", "partial": True}


def append(db: Database, new: list[wire.NewEvent]) -> list[int]:
    if not any(event.id or event.type == events.DELTA for event in new):
        return events.append(db, new)
    at = clock.now()
    return [_append_one(db, event, at) for event in new]


def _append_one(db: Database, event: wire.NewEvent, at: int) -> int:
    may_replace = event.type in (events.MESSAGE, events.TOOL_CALL)
    if event.id and may_replace and (stored := events.sequence_of(db, event.id)):
        _replace_if_partial(db, events.read(db, stored), event, at)
        return stored
    if event.type == events.DELTA and (message_id := events.message_of(event.payload)):
        if (message := events.sequence_of(db, message_id)) is None:
            events.add(db, events.MESSAGE, _BEGUN, id=message_id, turn_id=event.turn_id)
        elif events.is_partial(events.payload_of(db, message)):
            _touch(db, message, at)
    return events.append(db, [event], at)[0]


def _replace_if_partial(db: Database, old: wire.Event, new: wire.NewEvent, at: int) -> None:
    if old.type != new.type or not events.is_partial(old.payload) or type(new.payload) is not dict:
        return
    payload = new.payload
    if new.type == events.MESSAGE:
        if events.is_partial(payload) and payload == events.payload_of(db, old.sequence):
            return  # only sent again, so the deltas that came since stay
        payload = {"role": old.payload.get("role"), "content": old.payload.get("content")} | payload
        for delta in events.deltas_of(db, new.id or "", old.sequence):
            db.run("DELETE FROM events WHERE sequence = ?", delta)
        role = events.role_of(new.type, payload)
        db.run("UPDATE events SET role = ? WHERE sequence = ?", role, old.sequence)
    events.set_payload(db, old.sequence, payload)
    _touch(db, old.sequence, at)
    contents.sweep(db)
    db.script("PRAGMA incremental_vacuum")


def _touch(db: Database, sequence: int, at: int) -> None:
    """A new time is how the search index learns that a message has changed."""
    db.run("UPDATE events SET at = ? WHERE sequence = ?", at, sequence)
