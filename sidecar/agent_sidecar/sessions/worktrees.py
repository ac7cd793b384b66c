"""Giving a fork a copy of its source's workspace, as that was at the turn where it is cut."""

import os
from contextlib import ExitStack
from pathlib import Path

import attrs

from agent_sidecar_protocol import ErrorKind, ForkedWorktree, LeftOut, SidecarError, StartSandbox

from ..store import relocation, summary
from ..store.summary import Summary
from ..store.undo_file import About
from ..support.task import Task
from . import copies, deletion, moving, rewind_plan, sandboxing, scope, undo
from .host import Host


def fork(host: Host, task: Task, source: str, new: str, through_turn: str | None) -> ForkedWorktree:
    with host.sessions.borrowed(source), ExitStack() as on_failure:
        workspace = _workspace(host, source)
        forked = copies.fork(host, task, source, Summary(id=new, host=host.name), through_turn, {})
        on_failure.callback(deletion.delete, host, new, permanent=True)

        task.step("copying the workspace", 0.9)
        request = StartSandbox(session=new, provider="local", folder=str(workspace), policy="keep")
        sandbox = sandboxing.start(host, request)
        on_failure.callback(host.sandboxes.destroy, sandbox.provider, sandbox.sandbox)
        host.sandboxes.end(new)  # no run is under way, and one left open would count as an orphan
        assert sandbox.folder is not None
        folder = Path(sandbox.folder).resolve()

        left_out = []
        with host.sessions.borrowed(new):
            _follow(host, new, workspace, folder)
            if through_turn is not None:
                left_out = _put_back(host, task, source, through_turn, workspace, new, folder)
        on_failure.pop_all()
    return ForkedWorktree(
        session=new,
        turn_id_mapping=forked.turn_id_mapping,
        folder=str(folder),
        sandbox_id=sandbox.sandbox,
        left_out=left_out,
    )


def _workspace(host: Host, session: str) -> Path:
    with host.sessions.transaction(session, write=False) as db:
        workspace = scope.workspace_of(db, None)
    if workspace is None:
        message = "params.session: it has no workspace to copy, so give it a cwd"
        raise SidecarError(ErrorKind.INVALID_PARAMS, message)
    if not workspace.is_dir():
        raise undo.missing_workspace(workspace)
    if host.data_dir.root.resolve().is_relative_to(workspace):
        message = f"params.session: its workspace {workspace} holds the data directory"
        raise SidecarError(ErrorKind.INVALID_PARAMS, message)
    return workspace


def _follow(host: Host, session: str, workspace: Path, folder: Path) -> None:
    with host.sessions.transaction(session, write=True) as db:
        name = summary.read(db).cwd or ""  # the host may name the workspace through a link
        if not os.path.isabs(name) or not os.path.exists(name) or not workspace.samefile(name):
            name = str(workspace)
        relocation.relocate(db, moving.mover(name, str(folder)), repository=False)
        found = summary.read(db)
        if not Path(found.cwd or "").is_relative_to(folder):
            summary.write(db, attrs.evolve(found, cwd=str(folder)))


def _put_back(
    host: Host, task: Task, source: str, turn: str, workspace: Path, new: str, folder: Path
) -> list[LeftOut]:
    """Only the source still knows what the later turns did."""
    with (
        host.sessions.transaction(source, write=False) as original,
        scope.objects_of(host, original, workspace) as objects,
    ):
        later = range(scope.position_of(original, turn) + 1, scope.END)
        plan = rewind_plan.for_turns(host, source, objects, workspace, later, copy=folder)
        if plan.targets:
            about = About("before the fork's files were put back", str(folder), False)
            with undo.exclusive(host, new) as db:
                undo.perform(host, task, new, db, about, plan.targets)
    for path, conflict in plan.conflicts.items():
        if conflict.reason == "blocked":
            plan.left_out.append(LeftOut(path=path, reason="unreadable"))
    return plan.left_out
