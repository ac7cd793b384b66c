"""Capturing a folder's files. A link is saved as a link, and never followed."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..sessions.storage import Storage
from ..support import files
from ..workspace import repository
from ..workspace.states import bits_of, is_inside
from ..workspace.survey import survey
from .blobs import Blobs
from .manifest import SavedFile, SavedLink, Tree, is_too_long


def capture_workspace(storage: Storage, root: Path, blobs: Blobs, warnings: list[str]) -> Tree:
    """What a checkpoint would take: ignored files and nested repositories stay behind."""
    found = repository.find(storage.data_dir.root, str(root))
    with found.locked():
        found.create_if_missing()
        surveyed = survey(found)
    warnings += (f"{root / one.path} is skipped: {one.reason}" for one in surveyed.left_out)
    paths, directories = (
        sorted(filter(is_inside, one)) for one in (surveyed.files, surveyed.folders)
    )
    tree = _save(root, paths, directories, blobs, warnings)
    tree.skipped.extend(sorted({*surveyed.ignored, *(one.path for one in surveyed.left_out)}))
    return tree


def capture_all(storage: Storage, root: Path, blobs: Blobs, warnings: list[str]) -> Tree:
    """Everything, with empty folders, except repositories' own files and the data directory."""
    paths: list[str] = []
    directories: list[str] = []
    data_dir = storage.data_dir.root.resolve()
    may_name_git = root.is_relative_to(storage.data_dir.sessions)
    for parent, folders, names in files.walk(root, lambda error: warnings.append(str(error))):
        for name in (*folders, *names):
            path = Path(parent, name)
            relative = path.relative_to(root).as_posix()
            is_folder = name in folders and not files.is_link(path)
            if files.is_draft(name):  # such as this very archive, half written
                pass
            elif path == data_dir or not (may_name_git or is_inside(relative)):
                warnings.append(f"{path} is skipped")
            else:
                (directories if is_folder else paths).append(relative)
                continue
            if is_folder:
                folders.remove(name)
    tree = _save(root, sorted(paths), sorted(directories), blobs, warnings)
    tree.skipped.extend(one for one in directories if not os.access(root / one, os.R_OK | os.X_OK))
    return tree


def _save(
    root: Path, paths: list[str], directories: list[str], blobs: Blobs, warnings: list[str]
) -> Tree:
    saved, links, modes = [], [], {}
    if long := next(filter(is_too_long, (*paths, *directories)), None):
        raise SidecarError(ErrorKind.TOO_LARGE, f"{root / long[:100]} is too deep for a snapshot")
    for name in ("", *directories):
        with suppress(FileNotFoundError, PermissionError):
            if (bits := bits_of((root / name).lstat().st_mode)) is not None:
                modes[name] = bits
    for name in paths:
        path = root / name
        try:
            before = path.lstat()
            if stat.S_ISLNK(before.st_mode):
                links.append(SavedLink(name, os.readlink(path)))
                continue
            if not stat.S_ISREG(before.st_mode):
                warnings.append(f"{path} is skipped: it is a special file")
                continue
            with open(path, "rb", opener=_without_following) as stream:
                blob = blobs.add(stream, before.st_size)
            after = path.lstat()
        except (FileNotFoundError, PermissionError) as error:
            warnings.append(f"{path} is skipped: {error.strerror}")
            continue
        if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
            warnings.append(f"{path} changed while it was being saved")
        saved.append(SavedFile(name, before.st_mode & 0o777, blob))
    tree = Tree(saved, directories, [], links, modes)
    tree.skipped.extend(sorted({*paths} - {leaf.path for leaf in tree.leaves}))
    return tree


def _without_following(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NOFOLLOW", 0))
