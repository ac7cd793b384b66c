"""Giving a fork a copy of its source's workspace, as that was at the turn where it is cut."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, ForkedWorktree, LeftOut, SidecarError, StartSandbox

from ..sandboxes.lifecycle import Sandboxes
from ..sessions import copies, undo
from ..sessions.storage import Storage
from ..store import session_file, summary
from ..store.database import Database
from ..store.summary import Summary
from ..store.undo_file import About
from ..store.whole_file import relocation
from ..support.layout import DATABASE
from ..support.task import Task
from ..workspace.moved_paths import mover
from ..workspace.plan import MissingWorkspace
from . import planning, scope
from .planning import Proposal


def fork(
    storage: Storage,
    sandboxes: Sandboxes,
    task: Task,
    source: str,
    new: str,
    through_turn: str | None,
) -> ForkedWorktree:
    """The fork appears last, so that no kill leaves one whose paths name the source's files."""
    wanted = Summary(id=new, host=storage.host_name)
    with storage.sessions.borrowed(source), ExitStack() as stack:
        workspace = _workspace(storage, source)
        draft = stack.enter_context(copies.forking(storage, task, source, wanted, through_turn, {}))
        task.step("copying the workspace", 0.8)
        request = StartSandbox(session=new, provider="local", folder=str(workspace), policy="keep")
        sandbox = sandboxes.start(request, parent=None)
        draft.on_failure.callback(sandboxes.destroy, sandbox.provider, sandbox.sandbox)
        sandboxes.end(new)  # no run is under way, and one left open would count as an orphan
        assert sandbox.folder is not None
        folder = Path(sandbox.folder).resolve()

        proposal = Proposal()
        with session_file.connect(draft.folder / DATABASE) as db, db.transaction(write=True):
            _follow(db, workspace, folder)
            if through_turn is not None:
                with _plan(storage, source, through_turn, workspace, folder) as proposal:
                    _put_back(storage, task, proposal, draft.folder, db, folder)
    blocked = (one.path for one in proposal.conflicts if one.reason == "blocked")
    return ForkedWorktree(
        session=new,
        turn_id_mapping=draft.turn_id_mapping,
        folder=str(folder),
        sandbox_id=sandbox.sandbox,
        left_out=[
            *proposal.left_out,
            *(LeftOut(path=path, reason="unreadable") for path in blocked),
        ],
        warnings=proposal.warnings,
    )


def _workspace(storage: Storage, session: str) -> Path:
    with storage.sessions.transaction(session, write=False) as db:
        workspace = scope.workspace_of(db, None)
    if workspace is None:
        message = "params.session: it has no workspace to copy, so give it a cwd"
        raise SidecarError(ErrorKind.INVALID_PARAMS, message)
    if not workspace.is_dir():
        raise MissingWorkspace(workspace)
    if storage.data_dir.root.resolve().is_relative_to(workspace):
        message = f"params.session: its workspace {workspace} holds the data directory"
        raise SidecarError(ErrorKind.INVALID_PARAMS, message)
    return workspace


def _follow(db: Database, workspace: Path, folder: Path) -> None:
    name = summary.read(db).cwd or ""  # the host may name the workspace through a link
    if not os.path.isabs(name) or not os.path.exists(name) or not workspace.samefile(name):
        name = str(workspace)
    relocation.relocate(db, mover(name, str(folder)), repository=False)
    if not Path(summary.read(db).cwd or "").is_relative_to(folder):
        summary.update(db, cwd=str(folder))


@contextmanager
def _plan(
    storage: Storage, source: str, turn: str, workspace: Path, folder: Path
) -> Iterator[Proposal]:
    """Only the source still knows what the later turns did."""
    with (
        storage.sessions.transaction(source, write=False) as original,
        scope.objects_of(storage, original, workspace) as objects,
    ):
        later = range(scope.position_of(original, turn) + 1, scope.END)
        yield planning.for_turns(storage, source, original, objects, workspace, later, copy=folder)


def _put_back(
    storage: Storage, task: Task, proposal: Proposal, draft: Path, db: Database, folder: Path
) -> None:
    if proposal.changes:
        about = About("before the fork's files were put back", str(folder), False)
        undo.perform(storage, task, draft, db, about, proposal.plan)
        undo.settle(draft, db)
