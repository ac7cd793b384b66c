"""Making history follow a project folder that was moved."""

from collections.abc import Callable

from agent_sidecar_protocol import MoveSessions

from ..sessions import cataloguing
from ..sessions.storage import Storage
from ..store import catalogue, session_file
from ..store.whole_file import relocation
from ..support.layout import UNDO
from ..support.task import Task
from ..workspace.moved_paths import mover


def move(storage: Storage, task: Task, request: MoveSessions) -> list[str]:
    """Each session moves in one transaction, and the same call finishes an interrupted run."""
    moved = mover(request.from_path, request.to_path)
    sessions = [entry.summary for entry in cataloguing.query(storage, catalogue.everything)]
    candidates = [one.id for one in sessions if one.cwd is None or moved(one.cwd) != one.cwd]
    task.step("moving sessions", 0)
    found = []
    for session in sorted(candidates):
        with storage.data_dir.reading(session) as (db, _):
            if not relocation.pending(db, moved):
                continue
        found.append(session)
        if not request.dry_run:
            _move_one(storage, session, moved)
    return found


def _move_one(storage: Storage, session: str, moved: Callable[[str], str]) -> None:
    with storage.writing_quietly(session) as db:
        for path in (storage.data_dir.folder(session) / UNDO).glob("*.db"):
            with session_file.connect(path) as saved, saved.transaction(write=True):
                relocation.relocate(saved, moved)
        relocation.relocate(db, moved)
