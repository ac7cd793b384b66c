"""Keeping the record of what was spent when the turns that spent it are taken back."""

from collections import Counter

from agent_sidecar_protocol import Event, NewEvent
from agent_sidecar_protocol.framing import to_json

from . import appending, events
from .database import Database


def put_back(db: Database, before: Database, changed: set[int]) -> None:
    """Usage events that are gone since `before` come back, abandoned and in no turn.

    `changed` has the number of every event that was added, altered or removed.
    """
    earlier = _usage(before, changed)
    left = Counter(map(_identity, _usage(db, changed)))
    for event in sorted(earlier, key=lambda event: not events.exists(db, event.sequence)):
        left[_identity(event)] -= 1
        if left[_identity(event)] < 0:
            _insert(db, event)


def _usage(db: Database, among: set[int]) -> list[Event]:
    query = "SELECT sequence FROM events WHERE type = ? AND sequence >= ? ORDER BY 1"
    found = db.column(query, events.USAGE, min(among, default=events.END))
    return [events.read(db, sequence) for sequence in found if sequence in among]


def _identity(event: Event) -> tuple[int, str]:
    """Not its number, which an import may have changed since a state was saved."""
    return event.at, to_json(event.payload)


def _insert(db: Database, event: Event) -> None:
    is_taken = events.exists(db, event.sequence)
    sequence = events.last_sequence(db) + 1 if is_taken else event.sequence
    appending.insert(
        db, sequence, NewEvent(type=event.type, payload=event.payload), event.at * 1000
    )
    events.set_abandoned(db, sequence, sequence, True)
    events.reserve_through(db, sequence)
