"""Changing files and conversation as one step that can be undone, and that a kill cannot halve.

The session stays locked for writing throughout. First the rows that change, and the files as they
are and will be, are saved as `undo/<id>.db`, with a marker beside it. Then the files change. The
session's commit, which names the id, decides: whoever finds a marker that no commit names puts the
files back.
"""

import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, SidecarError, Undo

from ..store import conversation_rows, session_file, spent, summary, undo_file
from ..store.database import Database
from ..store.undo_file import About
from ..support import clock, files
from ..support.layout import DATABASE, UNDO, UNDO_MARKER
from ..support.task import Task
from ..workspace import replacing
from ..workspace.plan import MissingWorkspace, Plan
from .preserving import saved_states
from .storage import Storage


def perform(
    storage: Storage,
    task: Task,
    folder: Path,
    db: Database,
    about: About,
    plan: Plan | None,
    change_conversation: Callable[[], None] = lambda: None,
) -> str:
    """Save the present state in a session's folder, and change the conversation and the files.

    The transaction has not changed the conversation before, and does not afterwards. The caller
    calls `settle` however it ends.
    """
    undo_id = new_undo_id(path.stem for path in saved_states(folder))
    path = folder / UNDO / f"{undo_id}.db"
    task.step("saving the present state", 0.3)
    with storage.data_dir.presence.scratch() as scratch:
        with undo_file.draft(scratch / path.name, about, db) as saved:
            replacing.add_plan(saved, plan)  # first, as it may read edits that are about to go
            if about.conversation:
                # A second connection sees the session as it was before this transaction.
                with session_file.connect(folder / DATABASE) as before:
                    with conversation_rows.watching(db) as touched:
                        change_conversation()
                        spent.put_back(db, before, touched["events"])
                    undo_file.add_rows(saved, before, touched)
        task.step("changing files", 0.6)
        files.sync(scratch / path.name)
        files.make_folder(path.parent)
        files.create_file(path.with_suffix(UNDO_MARKER))
        files.move(scratch / path.name, path)  # which syncs the marker's name too
    replacing.apply(path)
    summary.set_last_undo(db, undo_id)
    return undo_id


def new_undo_id(earlier: Iterable[str] = ()) -> str:
    """It starts with the time, and sorts after the earlier ones even if the clock was set back."""
    at = max([clock.now(), *(_time_of(undo_id) + 1 for undo_id in earlier)])
    return f"{at}-{secrets.token_hex(4)}"


def settle(folder: Path, db: Database) -> None:
    """Clear the markers in a session's folder, putting files back where `db` does not name one."""
    for marker in (folder / UNDO).glob(f"*{UNDO_MARKER}"):
        saved = marker.with_suffix(".db")
        if summary.last_undo(db) == marker.stem:
            replacing.finish(saved)
        # A step that left no trace must not pass for the last one that there is to undo.
        elif saved.exists() and replacing.roll_back(saved):
            saved.unlink()
        marker.unlink(missing_ok=True)
        files.sync(marker.parent)


def settle_folder(folder: Path) -> None:
    """`settle`, under a write lock of its own. Without its workspace, a marker stays for later."""
    with (
        suppress(MissingWorkspace),
        session_file.connect(folder / DATABASE) as db,
        db.transaction(write=True),
    ):
        settle(folder, db)


def states_from(storage: Storage, session: str, undo_id: str) -> list[Path]:
    """A saved state, and then every later one."""
    states = saved_states(storage.data_dir.folder(session))
    if undo_id not in (path.stem for path in states):
        raise SidecarError(ErrorKind.UNDO_NOT_FOUND, "the session has no such saved state")
    return [path for path in states if path.stem >= undo_id]


def open_saved(storage: Storage, session: str, undo_id: str) -> Database:
    return session_file.connect(states_from(storage, session, undo_id)[0])


def list_all(storage: Storage, session: str) -> list[Undo]:
    storage.sessions.require_open(session)
    found = []
    for path in reversed(saved_states(storage.data_dir.folder(session))):
        with session_file.connect(path) as saved:
            description = undo_file.about(saved).description
        at = clock.milliseconds(_time_of(path.stem))
        found.append(Undo(undo_id=path.stem, at=at, description=description))
    return found


def saved_conversations(folder: Path) -> Iterator[Database]:
    """What a session's rewinds have saved of it. Each is open until the next is given."""
    for path in saved_states(folder):
        with session_file.connect(path) as saved:
            if undo_file.about(saved).conversation:
                yield saved


def _time_of(undo_id: str) -> int:
    return int(undo_id.partition("-")[0])
