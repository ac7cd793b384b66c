"""Adding events to the log. Some arrive in pieces.

A message's first delta stores it as partial and aborted, and the whole message replaces that. So
the log is right at every moment, and nothing needs mending after a kill.
"""

from __future__ import annotations

from typing import Any

import agent_sidecar_protocol as wire

from ..support import clock
from . import contents, events, payloads, turns
from .database import Database, Row

_BEGUN = {"role": "assistant", "content": "", "stopReason": "aborted", "partial": True}
# All that an append must know, in one query, since asking costs more than looking up.
_PLACE = """
    SELECT last_sequence,
           (SELECT sequence FROM events WHERE id = ?),
           (SELECT position FROM turns WHERE id = ?)
    FROM session
"""


def append(db: Database, new: list[wire.NewEvent]) -> list[int]:
    """The number of each event. One whose id is stored already keeps the number that it has."""
    at = clock.now()
    sequences, last = [], 0
    for event in new:
        if event.type == events.DELTA:
            if last:  # its message may take the next number
                events.reserve_through(db, last)
            _note_delta(db, event, at)
        stored_last, sequence, turn = db.finish(_PLACE, event.id or None, event.turn_id)
        if sequence is None:
            sequence = last = max(last, stored_last) + 1
            insert(db, sequence, event, at, turn)
        elif event.type in (events.MESSAGE, events.TOOL_CALL):
            _replace_if_partial(db, events.read(db, sequence), event, at)
        sequences.append(sequence)
    if last:
        events.reserve_through(db, last)
    return sequences


def add(db: Database, type: str, payload: Any, **fields: str | None) -> int:
    return append(db, [wire.NewEvent(type=type, payload=payload, **fields)])[0]


def insert(
    db: Database, sequence: int, event: wire.NewEvent, at: int, turn: int | None = None
) -> None:
    """`turn` is the position of the event's turn, if the caller knows it."""
    if turn is None and event.turn_id is not None:
        turn = turns.ensure(db, event.turn_id, sequence - 1)
    packed, role = payloads.pack(db, event.payload), role_of(event.type, event.payload)
    insert_packed(db, (sequence, event.type, role, event.id or None, turn, at), packed)


def insert_packed(db: Database, row: Row, packed: payloads.Packed) -> None:
    """`row` has the number, type, role, id, turn's position and time."""
    query = (
        "INSERT INTO events (sequence, type, role, id, turn, at, payload) VALUES (?,?,?,?,?,?,?)"
    )
    db.finish(query, *row, packed[0])
    if packed[1]:
        payloads.link(db, row[0], packed[1])


def role_of(type: str, payload: Any) -> str | None:
    if type != events.MESSAGE or not isinstance(payload, dict):
        return None
    role = payload.get("role")
    role = role.strip(events.WHITE_SPACE) if isinstance(role, str) else None
    return role if role in ("user", "assistant") else None


def _note_delta(db: Database, delta: wire.NewEvent, at: int) -> None:
    if message_id := events.message_of(delta.payload):
        if (message := events.sequence_of(db, message_id)) is None:
            add(db, events.MESSAGE, _BEGUN, id=message_id, turn_id=delta.turn_id)
        elif events.is_partial(events.payload_of(db, message)):
            _touch(db, message, at)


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
        role = role_of(new.type, payload)
        db.run("UPDATE events SET role = ? WHERE sequence = ?", role, old.sequence)
    events.set_payload(db, old.sequence, payload)
    _touch(db, old.sequence, at)
    contents.sweep(db)
    db.script("PRAGMA incremental_vacuum")


def _touch(db: Database, sequence: int, at: int) -> None:
    """A new time is how the search index learns that a message has changed."""
    db.run("UPDATE events SET at = ? WHERE sequence = ?", at, sequence)
