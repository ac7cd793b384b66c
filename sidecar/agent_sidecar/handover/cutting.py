"""A session as it stood at the start or the end of one of its turns."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from agent_sidecar_protocol import ErrorKind, Event, SidecarError

from ..formats.transcripts import branches
from ..sessions.storage import Storage
from ..store import bookmarks, events, session_file, summary, turn_events, turn_rewriting, turns
from ..store.database import Database
from ..support.layout import DATABASE


@contextmanager
def session_at(
    storage: Storage, session: str, turn: str | None, *, before: bool
) -> Iterator[Database]:
    """To read from. With a turn it is a copy, so that a later summary or reset hides nothing."""
    with storage.sessions.borrowed(session):
        if turn is None:
            with storage.sessions.transaction(session, write=False) as db:
                yield db
            return
        with (
            storage.data_dir.presence.scratch() as folder,
            storage.sessions.connection(session) as original,
            session_file.draft(folder / DATABASE, original) as db,
        ):
            _cut(db, turn, before=before)
            yield db


def _cut(db: Database, turn: str, *, before: bool) -> None:
    if (position := turns.find(db, turn)) is None:
        raise SidecarError(ErrorKind.TURN_NOT_FOUND, f"the session has no turn {turn!r}")
    first_gone = position if before else position + 1
    opening = _first_event(db, position)
    # A transcript's events name their turns, but for those that came before its first prompt.
    turnless_from = max(
        turn_events.first_from_turn(db, first_gone), events.imported_through(db) + 1
    )
    turn_events.cut_at_turns_after(db, first_gone - 1)
    turn_events.drop_turnless_from(db, turnless_from)
    turn_rewriting.delete_after(db, first_gone - 1)
    if opening and opening.abandoned:
        _revive_branch(db, opening.sequence)


def _first_event(db: Database, position: int) -> Event | None:
    found = events.matching(db, range(events.END), None, position, newest_first=False)
    with closing(found):
        return next((event for event, _ in found), None)


def _revive_branch(db: Database, through: int) -> None:
    """The conversation later left this turn's branch. Only the jumps before it had been made."""
    mark = bookmarks.read(db, summary.read(db).id)
    jumps: list[branches.Jump] = mark.progress["jumps"] if mark else []
    made = [jump for jump in jumps if (events.sequence_of(db, jump[0]) or through) < through]
    branches.mark_abandoned(db, made)
