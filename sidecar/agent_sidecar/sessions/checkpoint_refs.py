"""The git refs of a session's checkpoints: giving a fork its own, and letting them go."""

import logging
from collections.abc import Callable, Collection, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

import attrs

from agent_sidecar_protocol import SidecarError, disk_name

from ..store import checkpoints
from ..store.checkpoints import Stored
from ..store.database import Database
from ..workspace import refs
from ..workspace.repository import Repository

logger = logging.getLogger(__name__)

_GOING = "going-"
"""With a session's folder name, names an empty file in each private store that it is leaving."""


def give_to_fork(root: Path, db: Database, fork: str, on_failure: ExitStack) -> None:
    """Give a fork's copy refs of its own. A checkpoint that is out of reach stays as it was."""
    namespace = refs.namespace(disk_name(fork))
    kept = checkpoints.of_turns(db)
    reachable = {
        repository: found
        for repository, commits in by_repository(root, kept).items()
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
    for repository, commits in by_repository(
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


def release(root: Path, folder: str, rows: Collection[Stored], spared: Collection[Stored]) -> None:
    """For a session that has gone for good. A copied file names refs that are not its own.

    `spared` are those of other sessions of the same id, which a checkout may have left sharing
    some.
    """
    held = {ref for row in spared for ref in row.refs}
    own = (r for r in rows if r.ref.startswith(refs.namespace(folder)) and held.isdisjoint(r.refs))
    releasing = by_repository(root, own)
    for repository in by_repository(root, rows):
        if repository not in releasing or _release(repository, releasing[repository]):
            _going_mark(repository, folder).unlink(missing_ok=True)


def mark_going(root: Path, folder: str, rows: Iterable[Stored]) -> None:
    """Call it before the rows go, so that `finish_releases` finds their refs after a kill."""
    for repository in by_repository(root, rows):
        if not repository.users:
            with suppress(OSError):  # the store has gone, or the disk is full
                _going_mark(repository, folder).touch(mode=0o600)


def _going_mark(repository: Repository, folder: str) -> Path:
    return repository.home / f"{_GOING}{folder}"


def release_unlisted(root: Path, folder: str) -> None:
    """For a session that has gone for good, and was too damaged to say where its refs are."""
    for repository in Repository.all_private(root):
        with suppress(SidecarError):  # another's store, which has gone or is damaged
            if commits := refs.in_namespace(repository, refs.namespace(folder)):
                _release(repository, commits)


def finish_releases(root: Path, folders: Collection[str], is_gone: Callable[[str], bool]) -> None:
    """Go on with those that were cut short. Fails if files of one of `folders` must stay."""
    for repository in Repository.all_private(root):
        try:
            for mark in list(repository.home.glob(f"{_GOING}*")):
                folder = mark.name.removeprefix(_GOING)
                # In this order, so that a new session of the same id loses none.
                commits = refs.in_namespace(repository, refs.namespace(folder))
                if is_gone(folder):
                    refs.release(repository, commits)
                    mark.unlink(missing_ok=True)
            refs.finish_release(repository)
        except SidecarError as error:
            if any(
                refs.is_unswept(repository, refs.namespace(one))
                or _going_mark(repository, one).exists()
                for one in folders
            ):
                message = (
                    f"the deletion is done, but {repository.git_dir} still holds files of its"
                    f" checkpoints, which the next prune or permanent delete removes: {error}"
                )
                raise SidecarError(error.kind, message) from error


def _release(repository: Repository, commits: dict[str, str]) -> bool:
    """Returns whether it succeeded."""
    try:
        refs.release(repository, commits)
    except (SidecarError, OSError) as error:
        logger.warning("checkpoint refs are left in %s: %s", repository.git_dir, error)
        return False
    return True


def _reachable(repository: Repository, commits: dict[str, str]) -> set[str]:
    try:
        return refs.existing_commits(repository, commits.values())
    except SidecarError as error:
        logger.warning("a fork gets no checkpoint refs in %s: %s", repository.git_dir, error)
        return set()


def by_repository(root: Path, rows: Iterable[Stored]) -> dict[Repository, dict[str, str]]:
    """For each repository, the commit of each of the rows' refs in it."""
    groups: dict[Repository, dict[str, str]] = {}
    for row in rows:
        for location, ref, commit in row.refs:
            repository = Repository.recorded(root, row.workspace, location, row.prefix)
            groups.setdefault(repository, {})[ref] = commit
    return groups
