"""A session's checkpoints: making them, handing them to a fork, and letting them go."""

import logging
from collections.abc import Collection, Iterable
from contextlib import ExitStack
from pathlib import Path

import attrs

from agent_sidecar_protocol import Checkpoint, CreateCheckpoint, SidecarError, disk_name

from ..store import checkpoints, turns
from ..store.checkpoints import Stored
from ..store.database import Database
from ..support.task import Task
from ..workspace import refs
from ..workspace.capture import capture
from ..workspace.repository import Repository, find, workspace_lock
from . import recovery
from .host import Host
from .turn_work import listed

logger = logging.getLogger(__name__)


def create(host: Host, task: Task, request: CreateCheckpoint) -> Checkpoint:
    session, turn_id, at = request.session, request.turn_id, request.at
    host.sessions.require_open(session)
    task.step("capturing the workspace", 0)
    repository = find(host.data_dir.root, request.workspace)
    if is_private := request.store == "private":
        repository = repository.private()
    stores = {repository, repository.extra_store}
    namespace = refs.namespace(disk_name(session))
    with workspace_lock(host.data_dir.root, repository.workspace), ExitStack() as locks:
        recovery.settle(host)  # whoever held the lock may have died with it
        for store in sorted(stores, key=lambda store: store.users is None):
            locks.enter_context(store.locked())
        captured = capture(repository, keep_ignored=is_private)
        used = stores if captured.extra_commit else {repository}
        taken = max(refs.last_number(store, namespace) for store in used)
        task.step("recording the checkpoint", 0.9)
        # The row comes first: after a crash no ref is unknown, and no turn lacks its ref.
        with host.sessions.transaction(session, write=True) as db:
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
        for store, commits in _by_repository(host.data_dir.root, [row]).items():
            refs.create(store, commits)
    with host.sessions.transaction(session, write=True) as db:
        position = turns.ensure(db, turn_id)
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


def give_to_fork(root: Path, db: Database, fork: str, on_failure: ExitStack) -> None:
    """Give a fork's copy refs of its own. A checkpoint that is out of reach stays as it was."""
    namespace = refs.namespace(disk_name(fork))
    kept = checkpoints.of_turns(db)
    reachable = {
        repository: found
        for repository, commits in _by_repository(root, kept).items()
        if (found := _reachable(repository, commits))
    }
    taken = max((refs.last_number(repository, namespace) for repository in reachable), default=0)
    existing = set().union(*reachable.values())
    renamed = {
        row.ref: f"{namespace}{taken + row.number}" for row in kept if row.commit in existing
    }
    rows = [
        attrs.evolve(row, number=taken + row.number, ref=renamed.get(row.ref, row.ref))
        for row in kept
    ]
    for repository, commits in _by_repository(
        root, (r for r in rows if r.commit in existing)
    ).items():
        if commits := {
            ref: one for ref, one in commits.items() if one in reachable.get(repository, ())
        }:
            refs.create(repository, commits)
            on_failure.callback(_release, repository, commits)
    checkpoints.delete_all(db)
    for row in rows:
        checkpoints.put(db, row)
    checkpoints.rename_refs_on_turns(db, renamed)


def release(root: Path, folder: str, rows: Iterable[Stored], spared: Collection[Stored]) -> None:
    """For a session that has gone for good. A copied file names refs that are not its own.

    `spared` are those of other sessions of the same id, which a checkout may have left sharing
    some.
    """
    held = {ref for row in spared for ref in row.refs}
    own = (r for r in rows if r.ref.startswith(refs.namespace(folder)) and held.isdisjoint(r.refs))
    for repository, commits in _by_repository(root, own).items():
        _release(repository, commits)


def _release(repository: Repository, commits: dict[str, str]) -> None:
    try:
        refs.release(repository, commits)
    except (SidecarError, OSError) as error:
        logger.warning("checkpoint refs are left in %s: %s", repository.git_dir, error)


def _reachable(repository: Repository, commits: dict[str, str]) -> set[str]:
    try:
        return refs.existing_commits(repository, commits.values())
    except SidecarError as error:
        logger.warning("a fork gets no checkpoint refs in %s: %s", repository.git_dir, error)
        return set()


def _by_repository(root: Path, rows: Iterable[Stored]) -> dict[Repository, dict[str, str]]:
    """For each repository, the commit of each of the rows' refs in it."""
    groups: dict[Repository, dict[str, str]] = {}
    for row in rows:
        for location, ref, commit in row.refs:
            repository = Repository.recorded(root, row.workspace, location, row.prefix)
            groups.setdefault(repository, {})[ref] = commit
    return groups


def _describe(row: Stored, turn_id: str) -> Checkpoint:
    return Checkpoint(
        ref=row.ref,
        commit=row.commit,
        turn_id=turn_id,
        at=row.at,
        workspace=row.workspace,
        left_out=row.left_out,
    )
