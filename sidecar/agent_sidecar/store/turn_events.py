"""The events of a turn: where they begin in the log, and cutting the log there."""

from __future__ import annotations

from collections.abc import Iterator

import agent_sidecar_protocol as wire

from . import contents, events, turns
from .database import Database
from .events import COMPACTION, END, TOMBSTONE

_FROM_LATER_TURNS = "sequence >= (SELECT min(+sequence) FROM events WHERE turn > ?1)"
# A turn begins with its first event or when it was made, whichever was earlier. A host that names
# no turns may make one only at its end, so a prompt after the previous turn's end counts as well.
_FIRST_FROM_TURN = """
    SELECT min(sequence) FROM (
        SELECT min(+sequence) AS sequence FROM events WHERE turn >= ?1
        UNION ALL SELECT min(began_after) + 1 FROM turns WHERE position >= ?1
        UNION ALL SELECT min(sequence) FROM events WHERE role = 'user' AND +turn IS NULL
        AND sequence > (
            SELECT ended_after FROM turns WHERE position < ?1 ORDER BY position DESC LIMIT 1
        )
    )
"""


def first_from_turn(db: Database, position: int) -> int:
    """The number at which the events of this turn and the later ones begin, or else `END`."""
    first: int | None = db.value(_FIRST_FROM_TURN, position)
    return END if first is None else first


def of_turn(db: Database, type: str, position: int) -> Iterator[wire.Event]:
    """The events of a type that name the turn, then those that came during it and name none."""
    query = "SELECT sequence FROM events WHERE turn = ? AND +type = ? AND NOT abandoned"
    yield from (events.read(db, sequence) for sequence in db.column(query, position, type))
    if db.value("SELECT 1 FROM events WHERE type = ? AND +turn IS NULL LIMIT 1", type):
        span = first_from_turn(db, position), first_from_turn(db, position + 1)
        found = (events.read(db, n) for n in events.newest(db, [type], END, span[0] - 1, span[1]))
        yield from (event for event in found if event.turn_id is None)


def move_to_turn(db: Database, first: int, last: int, turn_id: str) -> None:
    query = "UPDATE events SET turn = ?3 WHERE sequence BETWEEN ?1 AND ?2 AND turn IS NOT ?3"
    db.run(query, first, last, turns.ensure(db, turn_id, first - 1))


def drop_turn(db: Database, position: int) -> None:
    """Delete a turn's events, and the turn too unless it has a checkpoint."""
    db.run("DELETE FROM events WHERE turn = ?", position)
    if not db.value("SELECT 1 FROM checkpoints WHERE turn = ?", position):
        db.run("DELETE FROM turns WHERE position = ?", position)
    contents.sweep(db)


def drop_turnless_from(db: Database, sequence: int) -> None:
    """Delete the events from this number on that name no turn, but for tombstones."""
    query = "DELETE FROM events WHERE sequence >= ? AND turn IS NULL AND type != ?"
    db.run(query, sequence, TOMBSTONE)


def cut_at_turns_after(db: Database, position: int) -> None:
    db.run(f"DELETE FROM events WHERE {_FROM_LATER_TURNS}", position)


def truncate_at_turns_after(db: Database, position: int) -> None:
    """Spare tombstones, and a kept turn's late events unless they sum up what is going."""
    db.run(
        f"DELETE FROM events WHERE {_FROM_LATER_TURNS} AND type != ?2"
        " AND (turn IS NULL OR turn > ?1 OR type = ?3)",
        position,
        TOMBSTONE,
        COMPACTION,
    )
