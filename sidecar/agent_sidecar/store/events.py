"""The event log. Every question about its end is answered from an index, whatever its length."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator
from typing import Any

import agent_sidecar_protocol as wire

from ..support import clock
from . import payloads
from .database import Database, Row, text

MESSAGE, TOOL_CALL, TOOL_RESULT = "message", "tool_call", "tool_result"
COMPACTION, RESET, USAGE = "session_compaction", "reset_boundary", "provider_usage"
TOMBSTONE, TURN_END = "tombstone", "turn_end"
JOB_START, JOB_STOP = "specialist_start", "specialist_stop"
SOURCE_RECORD, DELTA = "source_record", "message_delta"
CONVERSATION = (MESSAGE, TOOL_CALL, TOOL_RESULT)
CUTOFF = "compactedThroughSequence"
END = 2**63 - 1

# Unicode's White_Space. Python's own idea of it also takes U+001C to U+001F.
WHITE_SPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)

_SELECT = """
    SELECT sequence, type, turns.id, events.id, at, abandoned, payload
    FROM events LEFT JOIN turns ON turns.position = turn
"""
_SCAN_STEP = 256

Sized = Generator[tuple["wire.Event", int], None, None]
"""Events, each with the size of its payload. Close it if it is not read to its end."""


def last_sequence(db: Database) -> int:
    """The last number given out, whether or not its event is still there."""
    sequence: int = db.value("SELECT last_sequence FROM session")
    return sequence


def reserve_through(db: Database, sequence: int) -> None:
    """Numbers up to this one have been given out, and will not be again."""
    # Naming the row spares SQLite the journal that it keeps for a statement over many.
    query = "UPDATE session SET last_sequence = ?1 WHERE singleton = 1 AND last_sequence < ?1"
    db.finish(query, sequence)


def inherited_through(db: Database) -> int:
    """Events up to this one came from the parent of a fork."""
    sequence: int = db.value("SELECT inherited_through FROM session")
    return sequence


def imported_through(db: Database) -> int:
    """The last message, call or result that came from another program's transcript."""
    sequence: int = db.value("SELECT imported_through FROM session")
    return sequence


def set_imported_through(db: Database, sequence: int) -> None:
    db.run("UPDATE session SET imported_through = ?1 WHERE imported_through != ?1", sequence)


def count(db: Database) -> int:
    total: int = db.value("SELECT count(*) FROM events")
    return total


def read(db: Database, sequence: int) -> wire.Event:
    return _event(db, db.run(f"{_SELECT} WHERE sequence = ?", sequence).fetchall()[0])[0]


def payload_of(db: Database, sequence: int) -> Any:
    data = db.run("SELECT payload FROM events WHERE sequence = ?", sequence).get
    return payloads.unpack(db, sequence, data)[0]


def forward(db: Database, after: int, *, as_stored: bool = False) -> Sized:
    """Each later event. `as_stored` keeps the text of deltas out of their partial message."""
    return _selected(db, "sequence > ? ORDER BY sequence", [after], as_stored)


def matching(
    db: Database, span: range, type: str | None, turn: int | None, *, newest_first: bool
) -> Sized:
    """The events with these numbers: all, or those of a type, of a turn's position, or both."""
    conditions = {
        "sequence >= ?": span.start,
        "sequence < ?": span.stop,
        "turn = ?": turn,
        "type = ?" if turn is None else "+type = ?": type,  # a turn's index is the narrower
    }
    given = {condition: value for condition, value in conditions.items() if value is not None}
    order = "DESC" if newest_first else "ASC"
    return _selected(db, f"{' AND '.join(given)} ORDER BY sequence {order}", given.values(), False)


def _selected(db: Database, condition: str, values: Iterable[Any], as_stored: bool) -> Sized:
    rows = db.run(f"{_SELECT} WHERE {condition}", *values)
    try:
        yield from (_event(db, row, as_stored) for row in rows)
    finally:
        rows.close(force=True)


def deltas_of(db: Database, message_id: str, after: int) -> dict[int, str]:
    """The text of each delta of a message, by its number and in order."""
    query = "SELECT sequence, payload FROM events WHERE type = ? AND sequence > ? ORDER BY 1"
    rows: list[Row] = db.run(query, DELTA, after).fetchall()
    found = ((n, payloads.unpack(db, n, data)[0]) for n, data in rows)
    return {n: delta["content"] for n, delta in found if message_of(delta) == message_id}


def message_of(delta: Any) -> str | None:
    """The id of the message that a delta's payload extends. None if it is malformed."""
    match delta:
        case {"messageId": str(message_id), "content": str()} if message_id:
            return message_id
    return None


def is_partial(payload: Any) -> bool:
    return isinstance(payload, dict) and payload.get("partial") is True


def newest(
    db: Database, types: Iterable[str] | None, limit: int, after: int = 0, before: int = END
) -> list[int]:
    """The sequence numbers of the last events of some types, or of any, in order.

    Those on abandoned branches are passed over.
    """
    query = (
        "SELECT sequence FROM events WHERE sequence > ? AND sequence < ? AND NOT abandoned {}"
        " ORDER BY 1 DESC LIMIT ?"
    )
    if types is None:
        return db.column(query.format(""), after, before, limit)[::-1]
    of_type = query.format("AND type = ?")
    found = sorted(n for type in types for n in db.column(of_type, after, before, type, limit))
    return found[max(len(found) - limit, 0) :]


def last(db: Database, *types: str, after: int = 0) -> wire.Event | None:
    found = newest(db, types, 1, after)
    return read(db, found[0]) if found else None


def last_of(db: Database, *types: str) -> int:
    """0 if there is none."""
    return max(newest(db, types, 1), default=0)


def last_message_by(db: Database, role: str) -> int:
    """0 if there is none. The role is `user` or `assistant`."""
    query = "SELECT sequence FROM events WHERE role = ? AND NOT abandoned ORDER BY 1 DESC LIMIT 1"
    return db.value(query, role) or 0


def backward(db: Database, types: Iterable[str], after: int = 0) -> Iterator[wire.Event]:
    before = END
    while found := newest(db, types, _SCAN_STEP, after, before):
        yield from (read(db, sequence) for sequence in reversed(found))
        before = found[0]


def sequence_of(db: Database, event_id: str) -> int | None:
    sequence: int | None = db.value("SELECT sequence FROM events WHERE id = ?", event_id)
    return sequence


def id_and_turn_at(db: Database, sequence: int) -> tuple[str | None, str | None]:
    """Those of the last event that has an id, up to this number."""
    found = db.row(
        "SELECT events.id, turns.id FROM events LEFT JOIN turns ON position = turn"
        " WHERE sequence <= ? AND +events.id IS NOT NULL ORDER BY sequence DESC LIMIT 1",
        sequence,
    )
    return (found[0], found[1]) if found else (None, None)


def span_of(db: Database, prefix: str) -> tuple[int, int, str | None] | None:
    """The first and last number, and the turn, of the events whose ids are `prefix/...`."""
    found = db.row(
        "SELECT min(sequence), max(sequence), max(turns.id)"
        " FROM events LEFT JOIN turns ON position = turn WHERE events.id > ? AND events.id < ?",
        f"{prefix}/",
        f"{prefix}0",  # the character after the slash
    )
    return (found[0], found[1], found[2]) if found and found[0] else None


def set_payload(db: Database, sequence: int, payload: Any) -> None:
    data, strings = payloads.pack(db, payload)
    db.run("UPDATE events SET payload = ? WHERE sequence = ?", data, sequence)
    db.run("DELETE FROM event_strings WHERE event = ?", sequence)
    payloads.link(db, sequence, strings)


def time_of(db: Database, sequence: int) -> int:
    """In microseconds. An event's own `at` is too coarse to say which of two came first."""
    at: int = db.value("SELECT at FROM events WHERE sequence = ?", sequence)
    return at


def exists(db: Database, sequence: int) -> bool:
    return bool(db.value("SELECT 1 FROM events WHERE sequence = ?", sequence))


def times(db: Database, type: str) -> list[Row]:
    """The number and time of each event of a type."""
    return db.rows("SELECT sequence, at FROM events WHERE type = ?", type)


def every(db: Database, type: str) -> Iterator[wire.Event]:
    """In order, abandoned or not."""
    for sequence in db.column("SELECT sequence FROM events WHERE type = ? ORDER BY 1", type):
        yield read(db, sequence)


def field(event: wire.Event, name: str) -> Any:
    """None also where the payload is no object."""
    return event.payload.get(name) if isinstance(event.payload, dict) else None


def set_abandoned(db: Database, first: int, last: int, abandoned: bool) -> None:
    query = "UPDATE events SET abandoned = ?3 WHERE sequence BETWEEN ?1 AND ?2 AND abandoned != ?3"
    db.run(query, first, last, abandoned)


def cutoff_of(compaction: wire.Event) -> int | None:
    """None where it is no whole number."""
    cutoff = field(compaction, CUTOFF)
    if cutoff is None:
        return 0
    if type(cutoff) in (int, float) and abs(cutoff) < END and cutoff == int(cutoff):
        return int(cutoff)
    return None


def _event(db: Database, row: Row, as_stored: bool = False) -> tuple[wire.Event, int]:
    sequence, type, turn_id, event_id, at, abandoned, data = row
    payload, size = payloads.unpack(db, sequence, data)
    is_open = type == MESSAGE and event_id and is_partial(payload) and not as_stored
    if is_open and (more := "".join(deltas_of(db, text(event_id), sequence).values())):
        payload["content"], size = _followed_by(payload.get("content"), more), size + len(more)
    event = wire.Event(
        sequence=sequence,
        type=text(type),
        payload=payload,
        turn_id=text(turn_id),
        id=text(event_id),
        at=clock.milliseconds(at),
        abandoned=bool(abandoned),
    )
    return event, size


def _followed_by(content: Any, more: str) -> Any:
    if isinstance(content, list):
        return [*content, {"type": "text", "text": more}]
    return content + more if isinstance(content, str) else more
