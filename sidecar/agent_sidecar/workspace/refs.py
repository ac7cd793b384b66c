"""The refs that keep a session's checkpoints from git's garbage collection."""

from collections.abc import Iterable, Mapping

from ..store.checkpoints import EXTRA
from ..support import files
from .repository import Repository
from .states import parents_of

_ALL = "refs/agents/"


def namespace(folder: str) -> str:
    """What a session's refs start with, given its folder's name. None has a `+` or `=`."""
    if folder.startswith(".") or folder.endswith(".lock") or ".." in folder:
        folder = folder.replace(".", "=")
    return f"{_ALL}{folder.replace('~', '+')}/checkpoints/turn/"


def last_number(repository: Repository, namespace: str) -> int:
    """An earlier session of the same id, or another program, may have taken some."""
    names = (
        ref.removeprefix(namespace).removesuffix(EXTRA) for ref in _read(repository, namespace)
    )
    return max((int(name) for name in names if name.isdecimal()), default=0)


def existing_commits(repository: Repository, commits: Iterable[str]) -> set[str]:
    answers = repository.run("cat-file", "--batch-check", data="".join(f"{c}\n" for c in commits))
    return {commit for commit, kind, *_ in map(str.split, answers.splitlines()) if kind == "commit"}


def create(repository: Repository, commits: Mapping[str, str]) -> None:
    """All or none, and never in place of a ref that exists."""
    folders = {"reftable", *(folder for ref in commits for folder in parents_of(ref))}
    with repository.syncing(folders):
        _change(repository, "create", commits.items())


def release(repository: Repository, commits: Mapping[str, str]) -> None:
    """Delete the refs that still have these values, and what we kept only for them."""
    with repository.locked():
        present = _read(repository, _ALL) if repository.git_dir.is_dir() else {}
        if ours := present.items() & commits.items():
            _change(repository, "delete", ours)
        if len(ours) == len(present):
            repository.remove_home()
        elif repository.users is None:
            files.remove_tree(repository.capture_dir)
            if files.names_in(repository.git_dir / "objects" / "pack"):
                repository.run("repack", "-a", "-d", "-n", "-q", "--window=0")
            repository.run("prune", "--expire=now")


def _read(repository: Repository, under: str) -> dict[str, str]:
    lines = repository.run("for-each-ref", "--format=%(refname) %(objectname)", under)
    return dict(line.split(" ") for line in lines.split("\n")[:-1])


def _change(repository: Repository, verb: str, refs: Iterable[tuple[str, str]]) -> None:
    repository.change_refs("".join(f"{verb} {ref} {commit}\n" for ref, commit in refs))
