"""Walking a workspace for what to capture. Git's own walk is silent on what it passes over."""

import os
from collections.abc import Iterable, Set

import attrs

from agent_sidecar_protocol import LeftOut

from . import git
from .repository import Repository


@attrs.frozen
class Survey:
    files: set[str] = attrs.Factory(set)
    """Regular files and links that are not ignored, relative to the workspace."""
    left_out: list[LeftOut] = attrs.Factory(list)


def survey(repository: Repository, wanted: Set[str]) -> Survey:
    """`wanted` are files known to belong in a capture. Git is asked only about the others."""
    found, workspace = Survey(), repository.workspace
    wanted_folders = _folders_of(wanted)
    data_dir = repository.root.resolve()
    skipped = {".git"}
    if data_dir.is_relative_to(workspace):
        skipped.add(data_dir.relative_to(workspace).as_posix())
    folders = [""]
    unknown: dict[str, os.DirEntry[str]] = {}

    def take(path: str, entry: os.DirEntry[str]) -> None:
        if entry.is_file(follow_symlinks=False) or entry.is_symlink():
            found.files.add(path)
        elif entry.is_dir(follow_symlinks=False):
            folders.append(f"{path}/")
        else:
            found.left_out.append(LeftOut(path=path, reason="unreadable"))

    while folders:
        folder = folders.pop()
        for name, entry in _entries(f"{workspace}/{folder}", folder, found.left_out).items():
            if (path := folder + name) in skipped:
                continue
            if path in (wanted_folders if entry.is_dir(follow_symlinks=False) else wanted):
                take(path, entry)
            else:
                unknown[path] = entry
        if unknown and not folders:
            for path in unknown.keys() - _ignored(repository, unknown):
                take(path, unknown[path])
            unknown.clear()
    return found


def _entries(place: str, folder: str, left_out: list[LeftOut]) -> dict[str, os.DirEntry[str]]:
    try:
        with os.scandir(place) as listing:
            entries = {entry.name: entry for entry in listing}
    except (FileNotFoundError, PermissionError) as error:
        if not folder:
            raise
        if isinstance(error, PermissionError):
            left_out.append(LeftOut(path=folder[:-1], reason="unreadable"))
        return {}
    if folder and ".git" in entries:
        left_out.append(LeftOut(path=folder[:-1], reason="nestedRepository"))
        return {}
    return entries


def _folders_of(paths: Iterable[str]) -> set[str]:
    folders: set[str] = set()
    while paths := {path.rpartition("/")[0] for path in paths} - folders:
        folders |= paths
    return folders


def _ignored(repository: Repository, paths: Iterable[str]) -> set[str]:
    answer = git.run(
        *("check-ignore", "--no-index", "-z", "--stdin"),
        cwd=repository.workspace,
        env=repository.users_view,
        data=git.joined(f"./{path}" for path in paths),  # or a leading colon would be magic
        ok=(0, 1),
    )
    return {path.removeprefix("./") for path in git.fields(answer)}
