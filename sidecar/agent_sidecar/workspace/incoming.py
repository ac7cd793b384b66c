"""Keeping a capture's new objects apart until it has succeeded.

Git leaves its temporary files behind when a write fails, and in a shared folder there is no telling
ours from those of a git that the user is running.
"""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..support import files
from .repository import Repository


@contextmanager
def objects_for(objects: Path, repository: Repository) -> Iterator[Path]:
    """Yield an object folder that borrows from `objects`, and joins it if the block succeeds.

    Hold the repository's lock.
    """
    discard(objects, repository)
    folder = _folder(objects, repository)
    try:
        folder.mkdir()
        shutil.copymode(objects, folder)
        (folder / "info").mkdir()
        (folder / "info" / "alternates").write_bytes(b"..\n")
        yield folder
        for name in set(os.listdir(folder)) - {"info"}:
            _join(folder / name, objects / name)
    finally:
        files.remove_tree(folder)


def discard(objects: Path, repository: Repository) -> None:
    """Remove what a killed capture left."""
    files.remove_tree(_folder(objects, repository))


def _folder(objects: Path, repository: Repository) -> Path:
    """`git gc` also removes an old folder whose name starts like this."""
    return objects / f"tmp_objdir-agent-sidecar-{_owner(repository)}"


def _owner(repository: Repository) -> str:
    """Two data directories may capture one workspace, and do not share their locks."""
    return hashlib.sha256(os.fsencode(repository.home.resolve())).hexdigest()[:16]


def _join(source: Path, target: Path) -> None:
    if not (names := os.listdir(source)):
        return
    if not target.exists():
        with suppress(OSError):  # another git may have made it just now
            source.rename(target)
            return
    # Git takes a pack for whole once its index is there.
    for name in sorted(names, key=lambda name: name.endswith(".idx")):
        if not (target / name).exists():
            os.replace(source / name, target / name)
