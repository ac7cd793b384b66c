"""Keeping the record of what was spent when the turns that spent it are taken back."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from agent_sidecar_protocol import Event, NewEvent
from agent_sidecar_protocol.framing import to_json

from . import events
from .database import Database


@contextmanager
def kept(db: Database) -> Iterator[None]:
    """The usage events that the body removes come back, abandoned and in no turn."""
    before = list(events.every(db, events.USAGE))
    yield
    left = Counter(map(_identity, events.every(db, events.USAGE)))
    for event in sorted(before, key=lambda event: not events.exists(db, event.sequence)):
        left[_identity(event)] -= 1
        if left[_identity(event)] < 0:
            _put_back(db, event)


def _identity(event: Event) -> tuple[int, str]:
    """Not its number, which an import may have changed since a state was saved."""
    return event.at, to_json(event.payload)


def _put_back(db: Database, event: Event) -> None:
    is_taken = events.exists(db, event.sequence)
    sequence = events.last_sequence(db) + 1 if is_taken else event.sequence
    events.insert(db, sequence, NewEvent(type=event.type, payload=event.payload), event.at * 1000)
    events.set_abandoned(db, sequence, sequence, True)
    events.reserve_through(db, sequence)
