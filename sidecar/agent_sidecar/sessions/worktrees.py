"""Giving a fork a copy of its source's workspace, as that was at the turn where it is cut."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, ForkedWorktree, LeftOut, SidecarError, StartSandbox

from ..store import relocation, session_file, summary
from ..store.database import Database
from ..store.summary import Summary
from ..store.undo_file import About
from ..support.task import Task
from ..workspace.plan import MissingWorkspace
from . import copies, moving, rewind_plan, scope, undo
from .data_dir import DATABASE
from .host import Host
from .rewind_plan import Proposal


def fork(host: Host, task: Task, source: str, new: str, through_turn: str | None) -> ForkedWorktree:
    """The fork appears last, so that no kill leaves one whose paths name the source's files."""
    wanted = Summary(id=new, host=host.name)
    with host.sessions.borrowed(source), ExitStack() as stack:
        workspace = _workspace(host, source)
        draft = stack.enter_context(copies.forking(host, task, source, wanted, through_turn, {}))
        task.step("copying the workspace", 0.8)
        request = StartSandbox(session=new, provider="local", folder=str(workspace), policy="keep")
        sandbox = host.sandboxes.start(request, parent=None)
        draft.on_failure.callback(host.sandboxes.destroy, sandbox.provider, sandbox.sandbox)
        host.sandboxes.end(new)  # no run is under way, and one left open would count as an orphan
        assert sandbox.folder is not None
        folder = Path(sandbox.folder).resolve()

        proposal = Proposal()
        with session_file.connect(draft.folder / DATABASE) as db, db.transaction(write=True):
            _follow(db, workspace, folder)
            if through_turn is not None:
                with _plan(host, source, through_turn, workspace, folder) as proposal:
                    _put_back(host, task, proposal, draft.folder, db, folder)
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


def _workspace(host: Host, session: str) -> Path:
    with host.sessions.transaction(session, write=False) as db:
        workspace = scope.workspace_of(db, None)
    if workspace is None:
        message = "params.session: it has no workspace to copy, so give it a cwd"
        raise SidecarError(ErrorKind.INVALID_PARAMS, message)
    if not workspace.is_dir():
        raise MissingWorkspace(workspace)
    if host.data_dir.root.resolve().is_relative_to(workspace):
        message = f"params.session: its workspace {workspace} holds the data directory"
        raise SidecarError(ErrorKind.INVALID_PARAMS, message)
    return workspace


def _follow(db: Database, workspace: Path, folder: Path) -> None:
    name = summary.read(db).cwd or ""  # the host may name the workspace through a link
    if not os.path.isabs(name) or not os.path.exists(name) or not workspace.samefile(name):
        name = str(workspace)
    relocation.relocate(db, moving.mover(name, str(folder)), repository=False)
    if not Path(summary.read(db).cwd or "").is_relative_to(folder):
        summary.update(db, cwd=str(folder))


@contextmanager
def _plan(host: Host, source: str, turn: str, workspace: Path, folder: Path) -> Iterator[Proposal]:
    """Only the source still knows what the later turns did."""
    with (
        host.sessions.transaction(source, write=False) as original,
        scope.objects_of(host, original, workspace) as objects,
    ):
        later = range(scope.position_of(original, turn) + 1, scope.END)
        yield rewind_plan.for_turns(host, source, original, objects, workspace, later, copy=folder)


def _put_back(
    host: Host, task: Task, proposal: Proposal, draft: Path, db: Database, folder: Path
) -> None:
    if proposal.changes:
        about = About("before the fork's files were put back", str(folder), False)
        undo.perform(host, task, draft, db, about, proposal.plan)
        undo.settle(draft, db)
