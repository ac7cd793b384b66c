"""Which subagents belong to which of their parent's turns, and which of them a rewind took back.

That is recorded in the parent alone, so it commits with the rewind and comes back with an undo.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from agent_sidecar_protocol import SidecarError

from ..store import children, events, file_edits, turn_events, turns
from ..store.database import Database
from ..store.failures import as_sidecar_errors
from ..store.summary import Summary
from .storage import Storage


def take_back(storage: Storage, db: Database, first: int) -> None:
    """Mark the children that the turns from this position on started, or gave a further task."""
    if not children.ids(db):
        return
    first_event = turn_events.first_from_turn(db, first)
    times = (at for position, at in turns.start_times(db).items() if position >= first)
    since = next(times, None)
    for child in children.list_all(db):
        if (child.turn or 0) >= max(first, 1) or (child.began_after or 0) >= first_event:
            children.mark_rewound(db, child.id)
        elif since is not None:
            with _if_readable(), storage.data_dir.reading(child.id) as (own, about):
                prompt = events.last_message_by(own, "user")
                if child.began_after is None and about.created_at >= since:
                    children.mark_rewound(db, child.id)
                elif prompt and events.time_of(own, prompt) > since:
                    children.mark_rewound(db, child.id, events.last_sequence(own))


def was_rewound(storage: Storage, child: Summary) -> bool:
    """Whether its parent took back the turn that gave it its present task."""
    if child.kind != "child" or child.parent is None:
        return False
    with _if_readable():
        with storage.data_dir.reading(child.parent) as (db, _):
            through = children.rewound(db).get(child.id)
        if through is not None:
            with storage.data_dir.reading(child.id) as (db, _):
                return events.last_message_by(db, "user") <= through
    return False


def is_abandoned(storage: Storage, session: Summary) -> bool:
    """Whether it, or a subagent above it, was rewound."""
    seen = set()
    with _if_readable():
        while session.kind == "child" and session.parent and session.id not in seen:
            if was_rewound(storage, session):
                return True
            seen.add(session.id)
            with storage.data_dir.reading(session.parent) as (_, parent):
                session = parent
    return False


def at_any_depth(storage: Storage, db: Database) -> Iterator[tuple[Database, Summary, int]]:
    """Each readable subagent that was not taken back, with the turn of ours that began its line.

    That is 0 where it is not known. Each is open only until the next is asked for.
    """
    found = [(one.id, one.turn or 0) for one in _live(db)]
    seen = {child for child, _ in found}
    for child, turn in found:  # grows as it is walked
        with _if_readable(), storage.data_dir.reading(child) as (own, about):
            found += ((one.id, turn) for one in _live(own) if one.id not in seen)
            seen.update(children.ids(own))
            if about.kind == "child":
                yield own, about, turn


def turns_worked_in(storage: Storage, db: Database) -> set[int]:
    """The positions of the turns during which a subagent stored an edit or called a tool."""
    if not children.ids(db):
        return set()
    turn_at, found = turns.by_time(db), set[int]()
    for own, about, first in at_any_depth(storage, db):
        times = [record.at or about.created_at for record in file_edits.records(own)]
        times += (at for _, at in events.times(own, events.TOOL_CALL))
        found.update(max(first, turn_at(at)) for at in times)
    return found


def call_that_started(storage: Storage, child: str) -> str | None:
    with _if_readable(), storage.data_dir.reading(child) as (_, about):
        return about.tool_call_id
    return None


def _live(db: Database) -> list[children.Child]:
    return [child for child in children.list_all(db) if child.rewound_through != events.END]


@contextmanager
def _if_readable() -> Iterator[None]:
    with suppress(SidecarError), as_sidecar_errors():
        yield
