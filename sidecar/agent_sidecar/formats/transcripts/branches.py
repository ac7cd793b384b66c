"""Which events of a transcript lie on branches that its conversation has left."""

from ...store import events
from ...store.database import Database

Jump = tuple[str, str | None]
"""The id of the last event before the conversation went back, and of the one that it went to."""


def mark_abandoned(db: Database, jumps: list[Jump]) -> None:
    """Walk back from the last event. A jump that is met on the way leaves out what it skips."""
    found = (
        (events.sequence_of(db, source), events.sequence_of(db, target) if target else 0)
        for source, target in jumps
    )
    known = [(left, reached) for left, reached in found if left and reached is not None]
    end = events.END
    for left, reached in sorted(known, key=lambda jump: jump[0])[::-1]:
        if reached <= left < end:
            events.set_abandoned(db, left + 1, end, False)
            events.set_abandoned(db, reached + 1, left, True)
            end = reached
    events.set_abandoned(db, 1, end, False)
