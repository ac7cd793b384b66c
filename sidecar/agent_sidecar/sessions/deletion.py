"""Deleting one session, or those that a host no longer knows."""

from collections.abc import Callable, Collection
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, SidecarError, disk_name

from ..store import session_file
from ..store.failures import explained
from ..store.summary import Summary
from . import family, trash
from .data_dir import DATABASE, DataDir, read_summary, vscode_name
from .host import Host

# VS Code keeps working trees beside its sessions. They hold no database, and are no orphans.
_WORKTREE_PREFIX = "devcontainer-worktree-"


def delete(host: Host, session: str, *, permanent: bool) -> None:
    data_dir, folder = host.data_dir, host.data_dir.folder(session)
    if folder.is_dir():
        host.sessions.disconnect(session)
        with trash.shredder(data_dir) as shredder, data_dir.presence.changing(folder.name):
            if data_dir.presence.is_open_elsewhere(folder.name):
                raise SidecarError(ErrorKind.BUSY, f"another process has session {session!r} open")
            if folder.is_dir():
                _remove(data_dir, folder, shredder, permanent)
    elif foreign := data_dir.foreign_folder(session):
        raise session_file.foreign(foreign / DATABASE)  # other ids lead to that folder too
    elif permanent:
        trash.purge(data_dir, session)
    host.sessions.note_deleted(session)
    host.claims.pop(session, None)


def delete_unused(
    host: Host, seen: Summary, is_newer: Callable[[str], bool], *, permanent: bool
) -> bool:
    """Unless it has been opened or written since it was `seen`."""
    data_dir, folder = host.data_dir, host.data_dir.folder(seen.id)
    with trash.shredder(data_dir) as shredder, data_dir.presence.changing(folder.name):
        if _is_open(host, folder) or is_newer(seen.id) or read_summary(folder, folder.name) != seen:
            return False
        _remove(data_dir, folder, shredder, permanent)
    return True


def clean_up(
    host: Host, known: Collection[str], is_newer: Callable[[str], bool], *, permanent: bool
) -> list[str]:
    if not host.name:
        raise SidecarError(
            ErrorKind.HOST_NAME_REQUIRED,
            "clean-up takes only this host's sessions: give clientInfo.name in initialize",
        )
    data_dir = host.data_dir
    vscode_names = set(map(vscode_name, known))
    spared = {*known, *family.children_of_any(host, known)}
    removed = []
    for name in sorted(set(data_dir.folder_names()) - set(map(disk_name, spared))):
        with trash.shredder(data_dir) as shredder, data_dir.presence.changing(name):
            orphan = _orphan_in(host, data_dir.sessions / name, vscode_names)
            if orphan is not None and not is_newer(orphan):
                _remove(data_dir, data_dir.sessions / name, shredder, permanent)
                removed.append(orphan)
    return removed


def _orphan_in(host: Host, folder: Path, vscode_names: set[str]) -> str | None:
    """The id of what the folder holds, if this host's clean-up may take it."""
    if _is_open(host, folder):
        return None
    if not (folder / DATABASE).exists():
        is_vscodes = folder.name in vscode_names or folder.name.startswith(_WORKTREE_PREFIX)
        is_debris = folder.is_dir() and not folder.is_symlink() and not is_vscodes
        return folder.name if is_debris else None
    try:
        with explained():
            found = read_summary(folder, folder.name)
    except SidecarError:  # there is no telling whose it is
        return None
    return found.id if found and found.host == host.name else None


def _is_open(host: Host, folder: Path) -> bool:
    presence = host.data_dir.presence
    return presence.is_open_here(folder.name) or presence.is_open_elsewhere(folder.name)


def _remove(data_dir: DataDir, folder: Path, shredder: Path, permanent: bool) -> None:
    if permanent:
        trash.destroy(folder, shredder / folder.name)
    else:
        trash.throw_away(data_dir, folder)
