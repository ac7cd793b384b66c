"""The refs that keep a session's checkpoints from git's garbage collection."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from ..store.checkpoints import EXTRA
from ..support import files
from . import incoming
from .repository import Repository
from .states import parents_of

_ALL = "refs/agents/"
_UNSWEPT = "unswept-"
"""With a session's part of a ref, names an empty file in a store that may still have its files."""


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
        ours = present.items() & commits.items()
        is_last = len(ours) == len(present)
        incoming.discard(repository.git_dir / "objects", repository)
        if not (repository.users or is_last):
            for mark in {_unswept_mark(repository, ref) for ref in commits}:
                mark.touch(mode=0o600)
        if ours and (repository.users or not is_last):
            _change(repository, "delete", ours)
        if is_last:
            repository.remove_home()
        elif repository.users is None:
            _sweep(repository)


def in_namespace(repository: Repository, namespace: str) -> dict[str, str]:
    """The commit of each ref."""
    return _read(repository, namespace)


def is_unswept(repository: Repository, namespace: str) -> bool:
    return _unswept_mark(repository, namespace).exists()


def finish_release(repository: Repository) -> None:
    """Go on with a `release` in a store of ours that was killed, or that found no room."""
    if any(repository.home.glob(f"{_UNSWEPT}*")):
        with repository.locked():
            if repository.git_dir.is_dir():
                _sweep(repository)


def _unswept_mark(repository: Repository, ref: str) -> Path:
    return repository.home / f"{_UNSWEPT}{ref.removeprefix(_ALL).partition('/')[0]}"


def _sweep(repository: Repository) -> None:
    """Remove the objects that no ref leads to. Loose ones go first, which needs no room."""
    files.remove_tree(repository.capture_dir)
    repository.run("prune", "--expire=now")
    packs = repository.git_dir / "objects" / "pack"
    if files.names_in(packs):
        try:
            repository.run("repack", "-a", "-d", "-n", "-q", "--window=0")
        finally:
            for unfinished in (*packs.glob("tmp_*"), *packs.glob(".tmp-*")):
                unfinished.unlink()
    for mark in repository.home.glob(f"{_UNSWEPT}*"):
        mark.unlink()


def _read(repository: Repository, under: str) -> dict[str, str]:
    lines = repository.run("for-each-ref", "--format=%(refname) %(objectname)", under)
    return dict(line.split(" ") for line in lines.split("\n")[:-1])


def _change(repository: Repository, verb: str, refs: Iterable[tuple[str, str]]) -> None:
    repository.change_refs("".join(f"{verb} {ref} {commit}\n" for ref, commit in refs))
