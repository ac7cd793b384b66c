"""Rewinding to a turn, reverting one file, and undoing either."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import attrs

from agent_sidecar_protocol import ErrorKind, RevertFile, Rewind, Rewound, SidecarError, UndoRewind
from agent_sidecar_protocol.converter import converter

from ..recovery import pending, settling
from ..sessions import subagents, undo
from ..sessions.storage import Storage
from ..store import spent, summary, turn_rewriting, turns, undo_file
from ..store.database import Database
from ..store.undo_file import About
from ..support.task import Task
from ..support.wording import listed
from ..workspace.edits import relative_to
from ..workspace.repository import workspace_lock
from . import planning, scope
from .planning import Proposal
from .turn_work import TurnWork

_Request = Rewind | RevertFile | UndoRewind


def rewind(storage: Storage, task: Task, request: Rewind) -> Rewound:
    workspace = _workspace(storage, request) if request.files else None
    with _transaction(storage, request, workspace) as db, ExitStack() as stack:
        task.step("comparing files", 0)
        first = scope.position_of(db, request.turn_id) + (request.at == "end")
        taken_back, proposal = range(first, scope.END), Proposal()
        if workspace:
            objects = stack.enter_context(scope.objects_of(storage, db, workspace))
            proposal = planning.for_turns(
                storage, request.session, db, objects, workspace, taken_back
            )
        elif request.files:
            proposal.warnings = TurnWork(storage, db, taken_back, None, None).gaps(None, "put back")
        later = [turn for position, turn in turns.ids(db).items() if position in taken_back]
        description = f"before the rewind to the {request.at} of turn {request.turn_id}"
        about = About(description, str(workspace) if workspace else None, request.conversation)
        result = _carry_out(
            storage, task, request, db, about, proposal, later * request.conversation
        )
        if request.conversation and not request.dry_run:
            subagents.take_back(storage, db, first)
            with spent.kept(db):
                turn_rewriting.take_back(db, first)
        return result


def revert_file(storage: Storage, task: Task, request: RevertFile) -> Rewound:
    workspace = _workspace(storage, request)
    path = relative_to(workspace, request.path) if workspace else None
    if workspace and path is None:
        raise SidecarError(ErrorKind.INVALID_PARAMS, "params.path: it is outside the workspace")
    with _transaction(storage, request, workspace) as db, ExitStack() as stack:
        first = 0 if request.from_turn_id is None else scope.position_of(db, request.from_turn_id)
        taken_back, proposal = range(first, scope.END), Proposal()
        if workspace:
            objects = stack.enter_context(scope.objects_of(storage, db, workspace))
            proposal = planning.for_turns(
                storage, request.session, db, objects, workspace, taken_back, path
            )
        about = About(f"before {path} was reverted", str(workspace) if workspace else None, False)
        return _carry_out(storage, task, request, db, about, proposal, [])


def undo_rewind(storage: Storage, task: Task, request: UndoRewind) -> Rewound:
    storage.sessions.require_open(request.session)
    with undo.open_saved(storage, request.session, request.undo_id) as saved:
        about = undo_file.about(saved)._replace(description="before an undo")
        workspace = Path(about.workspace) if about.workspace else None
        with _transaction(storage, request, workspace) as db:
            task.step("comparing files", 0)
            proposal = planning.for_undo(saved, workspace) if workspace else Proposal()
            returning = set(turns.ids(saved).values())
            newer = [turn for turn in turns.ids(db).values() if turn not in returning]
            removed = newer * about.conversation
            if removed:
                proposal.warnings.append(
                    "the turns made since are removed, but files that only they changed stay as"
                    f" they are: {listed(removed)}"
                )
            result = _carry_out(storage, task, request, db, about, proposal, removed)
            if about.conversation and not request.dry_run:
                with spent.kept(db):
                    undo_file.restore_conversation(db, saved)
            return result


def _workspace(storage: Storage, request: Rewind | RevertFile) -> Path | None:
    with storage.sessions.transaction(request.session, write=False) as db:
        return scope.require_workspace(db, request.workspace)


@contextmanager
def _transaction(storage: Storage, request: _Request, workspace: Path | None) -> Iterator[Database]:
    """However it ends, no step is left half done."""
    folder = storage.data_dir.folder(request.session)
    with ExitStack() as stack:
        if not request.dry_run:
            if workspace:
                stack.enter_context(workspace_lock(storage.data_dir.root, workspace))
                settling.settle(storage)  # whoever held the lock may have died with it
            stack.enter_context(pending.rewinding(storage, folder))
        with storage.sessions.transaction(request.session, write=not request.dry_run) as db:
            if not request.dry_run:
                undo.settle(folder, db)
            yield db


def _carry_out(
    storage: Storage,
    task: Task,
    request: _Request,
    db: Database,
    about: About,
    proposal: Proposal,
    removed_turns: list[str],
) -> Rewound:
    running = _run_by_others(storage, request.session, db)
    is_running = f"another process is running {listed(map(repr, running))}"
    result = Rewound(
        changes=proposal.changes,
        conflicts=proposal.conflicts,
        left_out=proposal.left_out,
        removed_turns=removed_turns,
        workspace=about.workspace,
        warnings=proposal.warnings + [is_running] * bool(running),
    )
    if request.dry_run:
        return result
    if not request.force:
        if running:
            message = f"nothing was changed, since {is_running}: stop it, or use force"
            raise SidecarError(ErrorKind.BUSY, message, sessions=running)
        # Whoever undoes wants that very state back, and what it replaces is saved.
        is_undo = isinstance(request, UndoRewind)
        if any(one.reason == "blocked" or not is_undo for one in result.conflicts):
            names = listed(f"{one.path} ({one.reason})" for one in result.conflicts)
            message = f"nothing was changed, since other work may be in the way: {names}"
            raise SidecarError(ErrorKind.CONFLICT, message, **converter.unstructure(result))
    folder = storage.data_dir.folder(request.session)
    return attrs.evolve(
        result, undo_id=undo.perform(storage, task, folder, db, about, proposal.plan)
    )


def _run_by_others(storage: Storage, session: str, db: Database) -> list[str]:
    """The session and its subagents, as far as other live processes own them."""
    owners = {about.id: about.owner for _, about, _ in subagents.at_any_depth(storage, db)}
    owners[session] = summary.read(db).owner
    presence = storage.data_dir.presence
    return sorted(one for one, owner in owners.items() if presence.is_other_live_process(owner))
