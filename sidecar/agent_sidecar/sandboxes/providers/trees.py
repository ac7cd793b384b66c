"""Copying and removing whole trees, in which a link is only ever a link."""

import shutil
from collections.abc import Callable
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, SidecarError

from ...support import layout
from .folder import DiskFolder, Folder

Wanted = Callable[[str], bool]
"""Is asked of each path, relative to the top of the copy."""


def everything(path: str) -> bool:
    return True


def copy_contents(source: Folder, to: Folder, wanted: Wanted = everything, at: str = "") -> None:
    for name in source.names():
        if wanted(at + name):
            copy(source, name, to, name, wanted, f"{at}{name}/")


def copy(
    source: Folder, name: str, to: Folder, new_name: str, wanted: Wanted = everything, at: str = ""
) -> None:
    """`new_name` must be free. Pipes, sockets and devices are left out."""
    match (entry := source.entry(name)) and entry.kind:
        case "link":
            to.make_link(new_name, source.read_link(name))
        case "file":
            permissions = source.permissions(name)
            with source.reading(name) as old, to.appending(new_name, permissions) as new:
                shutil.copyfileobj(old, new)
        case "folder":
            to.make_folder(new_name)
            with source.enter(name) as inner, to.enter(new_name) as copied:
                copy_contents(inner, copied, wanted, at)


def remove(folder: Folder, name: str) -> None:
    if (entry := folder.entry(name)) is None:
        return
    if entry.kind != "folder":
        folder.remove_file(name)
        return
    folder.make_removable(name)
    with folder.enter(name) as inner:
        for child in inner.names():
            remove(inner, child)
    folder.remove_folder(name)


def starting_folder(folder: Path, root: Path) -> Path:
    """Its real path, if a sandbox may start from it. `root` is the data directory."""
    if not (folder := folder.resolve()).is_dir():
        raise SidecarError(ErrorKind.INVALID_PARAMS, f"there is no folder {folder}")
    if folder.is_relative_to(root) and not any(
        parent.parent == layout.SANDBOXES.at(root) for parent in folder.parents
    ):
        raise SidecarError(ErrorKind.INVALID_PARAMS, "a sandbox cannot copy the data directory")
    return folder


def copy_in(folder: Path, to: Folder, root: Path, wanted: Wanted = everything) -> None:
    """Copy a `starting_folder`, without the data directory or any way into a repository."""

    def is_taken(path: str) -> bool:
        found = folder / path
        return found.name != ".git" and found != root and wanted(path)

    with DiskFolder.open(folder) as source:
        copy_contents(source, to, is_taken)
