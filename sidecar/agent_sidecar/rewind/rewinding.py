"""Rewinding to a turn, reverting one file, and undoing either."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import attrs

from agent_sidecar_protocol import ErrorKind, RevertFile, Rewind, Rewound, SidecarError, UndoRewind
from agent_sidecar_protocol.converter import converter

from ..recovery import pending, settling
from ..sessions import subagents, undo
from ..sessions.storage import Storage
from ..store import captures, rewinds, summary, turn_rewriting, turns, undo_file, undoing
from ..store.database import Database
from ..store.undo_file import About
from ..support.task import Task
from ..support.wording import listed
from ..workspace.edits import relative_to
from ..workspace.repository import workspace_lock
from . import agent_turns, planning, scope
from .planning import Proposal
from .turn_work import TurnWork

_Request = Rewind | RevertFile | UndoRewind


def rewind(storage: Storage, task: Task, request: Rewind) -> Rewound:
    if request.turn_id is None and not request.files:
        raise SidecarError(ErrorKind.INVALID_PARAMS, "params.turnId: required without files")
    workspace = _workspace(storage, request) if request.files else None
    with _transaction(storage, request, workspace) as db, ExitStack() as stack:
        task.step("comparing files", 0)
        objects = workspace and stack.enter_context(scope.objects_of(storage, db, workspace))
        unchecked = agent_turns.warnings(db)

        def propose(wanted: range) -> Proposal:
            proposal = Proposal()
            if workspace and objects:
                proposal = planning.for_turns(
                    storage, request.session, db, objects, workspace, wanted
                )
            elif request.files:
                proposal.warnings = TurnWork(storage, db, wanted, None, None).gaps(None, "put back")
            if missed := [text for turn, text in unchecked.items() if turn in wanted]:
                proposal.warnings, proposal.may_have_changed = missed + proposal.warnings, True
            return proposal

        if request.turn_id is None:
            taken_back, proposal = _last_that_changed(db, task, propose)
            edge, turn_id = "start", turns.ids(db)[taken_back.start]
        else:
            edge, turn_id = request.at, request.turn_id
            taken_back = range(scope.position_of(db, turn_id) + (edge == "end"), scope.END)
            proposal = propose(taken_back)
        conversation = _takes_conversation(db, request)
        later = [turn for position, turn in turns.ids(db).items() if position in taken_back]
        number = list(turns.ids(db)).index(taken_back.start - (edge == "end")) + 1
        description = f"before the rewind to the {edge} of turn {number}"
        about = About(description, str(workspace) if workspace else None, conversation)
        chosen = None if request.turn_id else turn_id

        def take_back() -> None:
            subagents.take_back(storage, db, taken_back.start)
            turn_rewriting.take_back(db, taken_back.start)

        result = _carry_out(
            storage, task, request, db, about, proposal, later * conversation, take_back, chosen
        )
        if result.undo_id:
            rewinds.add(db, result.undo_id, [] if conversation else later)
        return result


def _last_that_changed(
    db: Database, task: Task, propose: Callable[[range], Proposal]
) -> tuple[range, Proposal]:
    """A turn that may have changed files counts too: to pass over it would rewind the wrong one."""
    done = rewinds.taken_back(db)
    for position, turn in reversed(turns.ids(db).items()):
        if turn not in done:
            task.step("comparing files", 0)
            found = propose(wanted := range(position, position + 1))
            if found.may_have_changed:
                return wanted, found
    raise SidecarError(ErrorKind.TURN_NOT_FOUND, "no turn of the session has files to take back")


def _takes_conversation(db: Database, request: Rewind) -> bool:
    is_agents = captures.read(db) is not None
    if is_agents and not request.files:
        message = "this conversation belongs to its agent: `agent-sidecar resume` goes back in it"
        raise SidecarError(ErrorKind.NOT_SUPPORTED, message)
    return request.conversation and request.turn_id is not None and not is_agents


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
    undone = _last_rewind(storage, request.session) if request.undo_id is None else request.undo_id
    with undo.open_saved(storage, request.session, undone) as saved:
        about = undo_file.about(saved)._replace(description="before an undo")
        workspace = Path(about.workspace) if about.workspace else None
        with _transaction(storage, request, workspace) as db:
            task.step("comparing files", 0)
            proposal = planning.for_undo(saved, workspace) if workspace else Proposal()
            difference, removed = undoing.Difference(), []
            if about.conversation:
                difference = undoing.compare(db, undo.states_from(storage, request.session, undone))
                removed = [one for one in turns.ids(db).values() if one not in difference.turn_ids]
            if removed:
                proposal.warnings.append(
                    "the turns made since are removed, but files that only they changed stay as"
                    f" they are: {listed(removed)}"
                )
            restore = partial(undoing.restore, db, saved, difference)
            result = _carry_out(storage, task, request, db, about, proposal, removed, restore)
            if result.undo_id:
                rewinds.note_undo(db, undone, result.undo_id)
            return result


def _last_rewind(storage: Storage, session: str) -> str:
    with storage.sessions.transaction(session, write=False) as db:
        standing = [
            step.undo_id for step in rewinds.list_all(db) if not (step.undone_by or step.is_freed)
        ]
    if not standing:
        raise SidecarError(ErrorKind.UNDO_NOT_FOUND, "the session has no rewind to undo")
    return standing[-1]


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
    change_conversation: Callable[[], None] = lambda: None,
    chosen_turn: str | None = None,
) -> Rewound:
    running = _run_by_others(storage, request.session, db)
    is_running = f"another process is running {listed(map(repr, running))}"
    if agent_turns.is_at_work(db):
        running, is_running = [request.session], "the agent's turn is still at work"
    result = Rewound(
        changes=proposal.changes,
        conflicts=proposal.conflicts,
        left_out=proposal.left_out,
        removed_turns=removed_turns,
        workspace=about.workspace,
        warnings=proposal.warnings + [is_running] * bool(running),
        turn_id=chosen_turn,
        busy=bool(running) or None,
    )
    if request.dry_run:
        return result
    if not request.force:
        if running:
            message = f"nothing was changed, since {is_running}: stop it, or use force"
            raise SidecarError(ErrorKind.BUSY, message, sessions=running)
        # Whoever names a saved state wants that very state back, and what it replaces is saved.
        is_named = isinstance(request, UndoRewind) and request.undo_id is not None
        if any(one.reason == "blocked" or not is_named for one in result.conflicts):
            names = listed(f"{one.path} ({one.reason})" for one in result.conflicts)
            message = f"nothing was changed, since other work may be in the way: {names}"
            raise SidecarError(ErrorKind.CONFLICT, message, **converter.unstructure(result))
    folder = storage.data_dir.folder(request.session)
    undo_id = undo.perform(storage, task, folder, db, about, proposal.plan, change_conversation)
    paths = [change.path for change in result.changes]
    agent_turns.note_changes(db, paths, is_undo=isinstance(request, UndoRewind))
    return attrs.evolve(result, undo_id=undo_id)


def _run_by_others(storage: Storage, session: str, db: Database) -> list[str]:
    """The session and its subagents, as far as other live processes own them."""
    owners = {about.id: about.owner for _, about, _ in subagents.at_any_depth(storage, db)}
    owners[session] = summary.read(db).owner
    presence = storage.data_dir.presence
    return sorted(one for one, owner in owners.items() if presence.is_other_live_process(owner))
