"""Keeping saved states exact while the session that they rely on is changed.

Whatever a write changes of the last saved conversation is added to that state before the write
commits. If the write then fails, the state only holds a row that the session has too.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..store import conversation_rows, session_file, summary, undo_file, undoing
from ..store.conversation_rows import Keys
from ..store.database import Database
from ..store.failures import as_sidecar_errors
from ..support import files
from ..support.layout import DATABASE, UNDO, UNDO_MARKER

_UNUSABLE = (ErrorKind.CORRUPT, ErrorKind.FOREIGN_FORMAT)


def saved_states(folder: Path) -> list[Path]:
    """Those in a session's folder, the oldest first."""
    return [folder / UNDO / name for name in _of_states(files.names_in(folder / UNDO))]


def _of_states(names: list[str]) -> list[str]:
    return sorted(one for one in names if one.endswith(".db") and one.partition("-")[0].isdecimal())


@contextmanager
def changes(folder: Path, db: Database) -> Iterator[None]:
    """Around the changes of a write transaction."""
    last_undo = summary.last_undo(db)
    with conversation_rows.watching(db) as touched:
        yield
    if any(touched.values()) and summary.last_undo(db) == last_undo:  # or it saved a state itself
        _add(folder, touched)


def everything(folder: Path) -> None:
    """Before the session's file is replaced. The caller holds its write lock."""
    states = saved_states(folder)
    for path, _ in _relying(folder):
        _write(path, partial(_make_whole, states[states.index(path) :]))


def _make_whole(states: list[Path], saved: Database, session: Database) -> None:
    undoing.compare(session, states)  # one that has lost a part must not come to look whole
    undo_file.make_whole(saved, session)


def _add(folder: Path, touched: Keys) -> None:
    for path, last_keys in _relying(folder):
        # Most writes only add rows, and need not open the state.
        if any(keys and min(keys) <= last_keys[table] for table, keys in touched.items()):
            _write(path, lambda saved, session: undo_file.add_rows(saved, session, touched))


def _relying(folder: Path) -> Iterator[tuple[Path, dict[str, int]]]:
    """The states that rely on the session directly, each with its highest keys.

    That is the last with conversation. While it has a marker, it may yet be removed.
    """
    names = files.names_in(undo := folder / UNDO)
    for name in reversed(_of_states(names)):
        has_conversation, last_keys = _extent_if_readable(path := undo / name)
        if last_keys:
            yield path, last_keys
        if has_conversation and name.removesuffix(".db") + UNDO_MARKER not in names:
            return


def _extent_if_readable(path: Path) -> tuple[bool, dict[str, int]]:
    with _unless_lost(path):
        return _extent(path)
    return False, {}


@lru_cache(1024)
def _extent(path: Path) -> tuple[bool, dict[str, int]]:
    """It changes only when the state is made whole, and such a state takes no more rows."""
    with session_file.read_without_room(path) as saved:
        return undo_file.about(saved).conversation, undo_file.last_keys(saved)


def _write(path: Path, add: Callable[[Database, Database], None]) -> None:
    """A second connection to the session sees it as it was before the open transaction."""
    with (
        session_file.connect(path.parents[1] / DATABASE) as session,
        _unless_lost(path),
        session_file.connect(path) as saved,
        saved.transaction(write=True),
    ):
        add(saved, session)


@contextmanager
def _unless_lost(path: Path) -> Iterator[None]:
    """A state that is damaged or was just freed must not stop the session from being written."""
    try:
        with as_sidecar_errors():
            yield
    except SidecarError as error:
        if error.kind not in _UNUSABLE and path.exists():
            raise
