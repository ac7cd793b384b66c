"""Changing files and conversation as one step that can be undone, and that a kill cannot halve.

The session stays locked for writing throughout. First the present state and the planned one are
saved as `undo/<id>.db`, with a marker beside it. Then the files change. The session's commit, which
names the id, decides: whoever finds a marker that no commit names puts the files back.
"""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, SidecarError, Undo

from ..store import session_file, summary, undo_file
from ..store.database import Database
from ..store.undo_file import About
from ..support import clock, files
from ..support.layout import DATABASE, UNDO, UNDO_MARKER
from ..support.task import Task
from ..workspace import replacing
from ..workspace.plan import MissingWorkspace, Plan
from .storage import Storage


def perform(
    storage: Storage, task: Task, folder: Path, db: Database, about: About, plan: Plan | None
) -> str:
    """Save the present state in a session's folder, and change the files.

    The caller then changes the conversation, and calls `settle` however the transaction ends.
    """
    undo_id = new_undo_id(_saved_states(folder / UNDO))
    path = folder / UNDO / f"{undo_id}.db"
    task.step("saving the present state", 0.3)
    with storage.data_dir.presence.scratch() as scratch, ExitStack() as stack:
        source = None
        if about.conversation:  # a connection that is writing cannot be copied from
            source = stack.enter_context(session_file.connect(folder / DATABASE))
        replacing.save(scratch / path.name, about, plan, source)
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


def open_saved(storage: Storage, session: str, undo_id: str) -> Database:
    folder = storage.data_dir.folder(session) / UNDO
    if undo_id not in _saved_states(folder):
        raise SidecarError(ErrorKind.UNDO_NOT_FOUND, "the session has no such saved state")
    return session_file.connect(folder / f"{undo_id}.db")


def list_all(storage: Storage, session: str) -> list[Undo]:
    storage.sessions.require_open(session)
    found = []
    for undo_id in sorted(_saved_states(storage.data_dir.folder(session) / UNDO), reverse=True):
        with open_saved(storage, session, undo_id) as saved:
            description = undo_file.about(saved).description
        at = clock.milliseconds(_time_of(undo_id))
        found.append(Undo(undo_id=undo_id, at=at, description=description))
    return found


def saved_conversations(folder: Path) -> Iterator[Database]:
    """The copies of a session that its rewinds have saved. Each is open until the next is given."""
    for undo_id in _saved_states(folder / UNDO):
        with session_file.connect(folder / UNDO / f"{undo_id}.db") as saved:
            if undo_file.about(saved).conversation:
                yield saved


def _saved_states(folder: Path) -> list[str]:
    return [path.stem for path in folder.glob("*.db") if path.stem.partition("-")[0].isdecimal()]


def _time_of(undo_id: str) -> int:
    return int(undo_id.partition("-")[0])
