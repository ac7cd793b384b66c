"""Walking a workspace for what to capture. Git's own walk is silent on what it passes over."""

import math
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import attrs

from agent_sidecar_protocol import ErrorKind, LeftOut, SidecarError

from ..support import files, git
from .repository import Repository
from .states import folders_of


class Limits(NamedTuple):
    """Past either of these a capture is refused, before anything is copied."""

    files: float = math.inf
    new_bytes: float = math.inf


NO_LIMITS = Limits()


@attrs.frozen
class Survey:
    tracked: set[str]
    """What the user's repository tracks, whether or not it is there."""
    files: set[str] = attrs.Factory(set)
    """Regular files and links that are not ignored, relative to the workspace."""
    folders: dict[str, int] = attrs.Factory(dict)
    """The mode of each folder that is neither ignored nor a repository."""
    left_out: list[LeftOut] = attrs.Factory(list)
    ignored: set[str] = attrs.Factory(set)
    """A folder stands for all that is in it."""


def survey(repository: Repository, most_files: float = math.inf) -> Survey:
    """What the user tracks is never ignored. Git is asked about the rest, a level at a time."""
    workspace = repository.workspace
    listing = git.run("ls-files", "-z", cwd=workspace, env=repository.users_view)
    tracked = set(git.fields(listing))
    found = Survey(tracked)
    tracked_folders = folders_of(tracked)
    data_dir = repository.root.resolve()
    skipped = {".git"}
    if data_dir.is_relative_to(workspace):
        skipped.add(data_dir.relative_to(workspace).as_posix())
    folders = [""]
    untracked: dict[str, os.DirEntry[str]] = {}

    def take(path: str, entry: os.DirEntry[str]) -> None:
        if entry.is_dir(follow_symlinks=False) and not files.is_junction(entry):
            with suppress(FileNotFoundError):
                found.folders[path] = entry.stat(follow_symlinks=False).st_mode
                folders.append(f"{path}/")
        elif entry.is_symlink() or entry.is_file():
            found.files.add(path)
        else:
            found.left_out.append(LeftOut(path=path, reason="unreadable"))

    while folders:
        if max(len(tracked), len(found.files) + len(found.folders) + len(untracked)) > most_files:
            message = f"{workspace} has more than {most_files:,} files, so it is passed over"
            raise SidecarError(ErrorKind.TOO_LARGE, message)
        folder = folders.pop()
        for entry in _entries(f"{workspace}/{folder}", folder, found):
            path = folder + entry.name
            if path in tracked and entry.is_file(follow_symlinks=False):  # nearly all of them
                found.files.add(path)
            elif path in skipped or files.is_draft(entry.name):
                continue
            elif path in (tracked_folders if entry.is_dir(follow_symlinks=False) else tracked):
                take(path, entry)
            else:
                untracked[path] = entry
        if untracked and not folders:
            found.ignored.update(_ignored(repository, untracked))
            for path in untracked.keys() - found.ignored:
                take(path, untracked[path])
            untracked.clear()
    return found


def _entries(place: str, folder: str, found: Survey) -> list[os.DirEntry[str]]:
    try:
        entries = list(os.scandir(f"{place}."))  # the dot takes leave to enter, not only to list
    except (FileNotFoundError, PermissionError) as error:
        if not folder:
            raise
        if isinstance(error, PermissionError):
            found.left_out.append(LeftOut(path=folder[:-1], reason="unreadable"))
        return []
    if folder and ".git" in [entry.name for entry in entries]:
        found.left_out.append(LeftOut(path=folder[:-1], reason="nestedRepository"))
        del found.folders[folder[:-1]]
        return []
    return entries


def _ignored(repository: Repository, paths: Iterable[str]) -> set[str]:
    answer = git.run(
        *("check-ignore", "--no-index", "-z", "--stdin"),
        cwd=repository.workspace,
        env=repository.users_view,
        data=git.joined(f"./{path}" for path in paths),  # or a leading colon would be magic
        ok=(0, 1),
    )
    return {path.removeprefix("./") for path in git.fields(answer)}
