"""Turns and the data kept under them. Other rows point at a turn by its `position`."""

from __future__ import annotations

import bisect
from collections.abc import Callable
from itertools import takewhile

import agent_sidecar_protocol as wire

from .database import Database

# The position of the turn with this id, or else of the earliest with this event id.
_LOOSE = """coalesce(
    (SELECT position FROM turns WHERE id = ?1),
    (SELECT min(position) FROM turns WHERE event_id = ?1)
)"""
_LAST_EVENT = "(SELECT last_sequence FROM session)"
_CREATE = f"""
    INSERT INTO turns (id, began_after) VALUES (?1, coalesce(?2, {_LAST_EVENT}, 0))
    ON CONFLICT DO NOTHING
"""


def find(db: Database, turn_id: str) -> int | None:
    position: int | None = db.value("SELECT position FROM turns WHERE id = ?", turn_id)
    return position


def find_loosely(db: Database, turn_or_event_id: str) -> int | None:
    position: int | None = db.value(f"SELECT {_LOOSE}", turn_or_event_id)
    return position


def create(db: Database, turn_id: str, after_event: int | None = None) -> None:
    """The turn begins after the event of this number, by default after the last one."""
    db.run(_CREATE, turn_id, after_event)


def ensure(db: Database, turn_id: str, after_event: int | None = None) -> int:
    """The turn's position, once it has been appended if missing."""
    if (position := find(db, turn_id)) is not None:
        return position
    create(db, turn_id, after_event)
    return db.connection.last_insert_rowid()


def mark_ended(db: Database, position: int) -> None:
    db.run(f"UPDATE turns SET ended_after = {_LAST_EVENT} WHERE position = ?", position)


def list_all(db: Database) -> list[wire.Turn]:
    rows = db.rows("SELECT id, event_id, checkpoint_ref FROM turns ORDER BY position")
    return [
        wire.Turn(turn_id=turn, event_id=event, checkpoint_ref=ref) for turn, event, ref in rows
    ]


def ids(db: Database) -> dict[int, str]:
    """Each turn's id by its position, in order."""
    return dict(db.rows("SELECT position, id FROM turns ORDER BY position"))


def set_event_id(db: Database, turn_id: str, event_id: str) -> None:
    db.run(
        f"INSERT INTO turns (id, event_id, began_after) VALUES (?1, ?2, {_LAST_EVENT})"
        " ON CONFLICT DO UPDATE SET event_id = ?2 WHERE event_id IS NULL",
        turn_id,
        event_id,
    )


def event_id(db: Database, turn_id: str) -> str | None:
    return db.string(f"SELECT event_id FROM turns WHERE position = {_LOOSE}", turn_id)


def next_event_id(db: Database, turn_id: str) -> str | None:
    return db.string(
        f"SELECT event_id FROM turns WHERE position > {_LOOSE} ORDER BY position LIMIT 1", turn_id
    )


def first_event_id(db: Database) -> str | None:
    return db.string("SELECT event_id FROM turns ORDER BY position LIMIT 1")


def set_checkpoint_ref(db: Database, turn_id: str, ref: str) -> None:
    db.run(
        f"INSERT INTO turns (id, checkpoint_ref, began_after) VALUES (?1, ?2, {_LAST_EVENT})"
        " ON CONFLICT DO UPDATE SET checkpoint_ref = ?2",
        turn_id,
        ref,
    )


def checkpoint_ref(db: Database, turn_id: str) -> str | None:
    return db.string(f"SELECT checkpoint_ref FROM turns WHERE position = {_LOOSE}", turn_id)


def previous_checkpoint_ref(db: Database, turn_id: str) -> str | None:
    return db.string(
        f"SELECT checkpoint_ref FROM turns WHERE position < {_LOOSE}"
        " AND checkpoint_ref IS NOT NULL ORDER BY position DESC LIMIT 1",
        turn_id,
    )


def checkpoint_refs(db: Database) -> list[str]:
    return db.column(
        "SELECT checkpoint_ref FROM turns WHERE checkpoint_ref IS NOT NULL ORDER BY position"
    )


def set_data(db: Database, turn_id: str, key: str, value: str) -> None:
    db.run(
        "INSERT INTO turn_data VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = ?3",
        ensure(db, turn_id),
        key,
        value,
    )


def data(db: Database, turn_id: str, key: str) -> str | None:
    return db.string(
        f"SELECT value FROM turn_data WHERE turn = {_LOOSE} AND key = ?2", turn_id, key
    )


def start_times(db: Database) -> dict[int, int]:
    """By position, the time of the first record of each turn or a later one, where there is one."""
    rows = db.rows(
        """
        SELECT position,
            (SELECT at FROM events WHERE turn = turns.position ORDER BY sequence LIMIT 1),
            (SELECT at FROM events WHERE sequence = began_after + 1 AND turn IS NULL),
            (SELECT min(at) FROM file_edits WHERE turn = turns.position),
            (SELECT min(created_at) FROM checkpoints WHERE turn = turns.position)
        FROM turns ORDER BY position DESC
        """
    )
    times: dict[int, int] = {}
    earliest = None
    for position, *known in rows:
        if earliest := min(filter(None, (earliest, *known)), default=None):
            times[position] = earliest
    return dict(reversed(times.items()))


def by_time(db: Database) -> Callable[[int], int]:
    """Gives the position of the turn that was under way at a time, or 0 before the first."""
    starts = start_times(db)
    positions, times = [0, *starts], list(starts.values())
    return lambda at: positions[bisect.bisect_right(times, at)]


def reorder(db: Database, order: list[str]) -> None:
    """`order` names every turn. Those from the first that is out of place get new positions."""
    positions = {turn: position for position, turn in ids(db).items()}
    same = sum(1 for _ in takewhile(bool, map(str.__eq__, positions, order)))
    db.script("PRAGMA defer_foreign_keys = ON")
    for position, turn in enumerate(order[same:], max(positions.values(), default=0) + 1):
        db.run("UPDATE turns SET position = ? WHERE id = ?", position, turn)
        for table in ("turn_data", "file_edits", "events", "checkpoints", "children"):
            db.run(f"UPDATE {table} SET turn = ? WHERE turn = ?", position, positions[turn])
