"""Which files a checkpoint keeps apart from its main tree, in the private store alone."""

import os
import stat
from collections.abc import Mapping

from ..support import git
from .repository import Repository
from .states import parents_of

MAX_IGNORED_FILE_BYTES = 1024 * 1024
MAX_IGNORED_BYTES = 16 * 1024 * 1024
MAX_IGNORED_FILES = 1000

Statuses = Mapping[str, os.stat_result]


def small_ignored(repository: Repository, ignored: Statuses) -> dict[str, os.stat_result]:
    """The ignored files that a private checkpoint keeps: the smallest, up to the limits."""
    kept: dict[str, os.stat_result] = {}
    room = MAX_IGNORED_BYTES
    for path, status in sorted(ignored.items(), key=lambda pair: (pair[1].st_size, pair[0])):
        is_readable = stat.S_ISLNK(status.st_mode) or (
            stat.S_ISREG(status.st_mode) and os.access(repository.workspace / path, os.R_OK)
        )
        if is_readable and status.st_size <= min(MAX_IGNORED_FILE_BYTES, room):
            kept[path] = status
            room -= status.st_size
            if len(kept) == MAX_IGNORED_FILES:
                break
    return kept


def withheld(
    repository: Repository, changed: Statuses, folders: Mapping[str, int]
) -> dict[str, os.stat_result]:
    """The files that more people could read in the user's repository than where they are."""
    if repository.users is None or not changed:
        return {}
    readers = _may_enter(repository.users.stat().st_mode)
    readers &= _may_enter((repository.users / "objects").stat().st_mode)
    at_top = 0o044
    for folder in (repository.workspace, *repository.workspace.parents):
        if not repository.users.is_relative_to(folder):
            at_top &= _may_enter(folder.stat().st_mode)

    def may_read(path: str, mode: int) -> int:
        for parent in parents_of(path):
            mode &= _may_enter(folders[parent])
        return mode & at_top

    return {
        path: status
        for path, status in changed.items()
        if readers & ~may_read(path, status.st_mode)
    }


def staged_versions(repository: Repository, paths: set[str]) -> dict[str, str]:
    """What the user's index has for these files, in the words of `ls-files -s`."""
    listing = git.fields(git.run("ls-files", "-z", "-s", cwd=repository.workspace))
    rows = (row.split("\t", 1) for row in listing)
    return {
        path: about
        for about, path in rows
        if path in paths and about.endswith(" 0") and not about.startswith("160000")
    }


def _may_enter(mode: int) -> int:
    """A folder's search bits for the group and for others, in the place of the read bits."""
    return (mode & 0o011) << 2
