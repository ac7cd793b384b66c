"""Making and listing a session's checkpoints."""

from collections.abc import Callable
from contextlib import ExitStack

import attrs

from agent_sidecar_protocol import Checkpoint, CreateCheckpoint, TurnEdge, disk_name

from ..recovery import settling
from ..sessions.checkpoint_refs import by_repository
from ..sessions.storage import Storage
from ..store import checkpoints, turns
from ..store.checkpoints import Stored
from ..store.database import Database
from ..support.task import UNWATCHED, Task
from ..support.wording import listed
from ..workspace import refs
from ..workspace.capture import capture
from ..workspace.repository import find, workspace_lock
from ..workspace.survey import NO_LIMITS, Limits


def create_private(
    storage: Storage,
    session: str,
    workspace: str,
    at: TurnEdge,
    turn_now: Callable[[Database], str],
    limits: Limits,
) -> Checkpoint:
    """For a turn whose id may change while the files are read."""
    request = CreateCheckpoint(
        session=session, turn_id="", workspace=workspace, at=at, store="private"
    )
    return _create(storage, UNWATCHED, request, turn_now, limits)


def create(storage: Storage, task: Task, request: CreateCheckpoint) -> Checkpoint:
    return _create(storage, task, request, lambda _: request.turn_id, NO_LIMITS)


def _create(
    storage: Storage,
    task: Task,
    request: CreateCheckpoint,
    turn_now: Callable[[Database], str],
    limits: Limits,
) -> Checkpoint:
    session, at = request.session, request.at
    storage.sessions.require_open(session)
    task.step("capturing the workspace", 0)
    repository = find(storage.data_dir.root, request.workspace)
    if is_private := request.store == "private":
        repository = repository.private()
    stores = {repository, repository.extra_store}
    namespace = refs.namespace(disk_name(session))
    with workspace_lock(storage.data_dir.root, repository.workspace), ExitStack() as locks:
        settling.settle(storage)  # whoever held the lock may have died with it
        for store in sorted(stores, key=lambda store: store.users is None):
            locks.enter_context(store.locked())
        captured = capture(repository, keep_ignored=is_private, limits=limits)
        used = stores if captured.extra_commit else {repository}
        taken = max(refs.last_number(store, namespace) for store in used)
        task.step("recording the checkpoint", 0.9)
        # The row comes first: after a crash no ref is unknown, and no turn lacks its ref.
        with storage.sessions.transaction(session, write=True) as db:
            number = max(taken, checkpoints.last_number(db)) + 1
            row = Stored(
                number=number,
                at=at,
                workspace=str(repository.workspace),
                repository=repository.location,
                prefix=repository.prefix,
                ref=f"{namespace}{number}",
                commit=captured.commit,
                is_private=is_private,
                extra_commit=captured.extra_commit,
                extra_repository=captured.extra_commit and repository.extra_store.location,
                left_out=captured.left_out,
            )
            checkpoints.put(db, row)
        for store, commits in by_repository(storage.data_dir.root, [row]).items():
            refs.create(store, commits)
    with storage.sessions.transaction(session, write=True) as db:
        position = turns.ensure(db, turn_id := turn_now(db))
        attached = attrs.evolve(row, turn=position)
        # A host that resumes a turn may capture its start again; the first is the true baseline.
        if at == "end" or not checkpoints.has_like(db, attached):
            checkpoints.put(db, attached)
        if at == "end":
            turns.set_checkpoint_ref(db, turn_id, row.ref)
            turns.mark_ended(db, position)
    if not captured.withheld:
        return _describe(row, turn_id)
    warning = (
        "these files are in the private store and not in the ref, since more people can read the"
        f" repository: {listed(captured.withheld)}"
    )
    return attrs.evolve(_describe(row, turn_id), warnings=[warning])


def list_all(db: Database) -> list[Checkpoint]:
    ids = turns.ids(db)
    return [_describe(row, ids[row.turn]) for row in checkpoints.of_turns(db) if row.turn]


def _describe(row: Stored, turn_id: str) -> Checkpoint:
    return Checkpoint(
        ref=row.ref,
        commit=row.commit,
        turn_id=turn_id,
        at=row.at,
        workspace=row.workspace,
        left_out=row.left_out,
    )
