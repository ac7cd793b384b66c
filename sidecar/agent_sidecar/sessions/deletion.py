"""Deleting one session, or those that a host no longer knows."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, SidecarError, disk_name

from ..store import session_file
from ..store.failures import explained
from ..store.summary import Summary
from ..support import locks
from . import family, trash
from .data_dir import DATABASE, DataDir, read_summary, vscode_name
from .host import Host

# VS Code keeps working trees beside its sessions. They hold no database, and are no orphans.
_WORKTREE_PREFIX = "devcontainer-worktree-"


def delete(host: Host, session: str, *, permanent: bool) -> None:
    data_dir, folder = host.data_dir, host.data_dir.folder(session)
    with (
        _announced(host, session, folder)
        if _has_something(host, session, permanent)
        else nullcontext()
    ):
        if folder.is_dir():
            _remove_unless_open(host, session, folder, permanent)
        elif foreign := data_dir.foreign_folder(session):
            raise session_file.foreign(foreign / DATABASE)  # other ids lead to that folder too
        elif permanent:
            trash.purge(data_dir, session)
    host.sessions.note_deleted(session)
    host.claims.pop(session, None)


def reserve(host: Host, session: str, *, permanent: bool) -> bool:
    """Whether `delete` can go ahead. If so, other hosts cannot open the session until it has."""
    folder = host.data_dir.folder(session)
    return _has_something(host, session, permanent) and _reserve(host, folder)


def delete_unused(
    host: Host, seen: Summary, is_newer: Callable[[str], bool], *, permanent: bool
) -> bool:
    """Unless it has been opened or written since it was `seen`."""
    folder = host.data_dir.folder(seen.id)

    def find() -> str | None:
        is_used = _is_open(host, folder) or is_newer(seen.id)
        return None if is_used or read_summary(folder, folder.name) != seen else seen.id

    return _remove_if(host, folder, find, permanent) is not None


def clean_up(
    host: Host, known: Collection[str], is_newer: Callable[[str], bool], *, permanent: bool
) -> list[str]:
    if not host.name:
        raise SidecarError(
            ErrorKind.HOST_NAME_REQUIRED,
            "clean-up takes only this host's sessions: give clientInfo.name in initialize",
        )
    vscode_names = set(map(vscode_name, known))
    spared = {*known, *family.children_of_any(host, known)}

    def find(folder: Path) -> str | None:
        orphan = _orphan_in(host, folder, vscode_names)
        return None if orphan is None or is_newer(orphan) else orphan

    names = sorted(set(host.data_dir.folder_names()) - set(map(disk_name, spared)))
    folders = (host.data_dir.sessions / name for name in names)
    removed = (_remove_if(host, one, partial(find, one), permanent) for one in folders)
    return [session for session in removed if session is not None]


def _remove_if(
    host: Host, folder: Path, find: Callable[[], str | None], permanent: bool
) -> str | None:
    """`find` runs under the folder's guard, and gives the id of what it holds if that is to go."""
    data_dir = host.data_dir
    with trash.shredder(data_dir) as shredder, data_dir.presence.changing(folder.name):
        if (session := find()) is None:
            return None
        if host.will_delete is None:
            _remove(data_dir, folder, shredder, permanent)
            return session
        data_dir.presence.mark_deleting(folder.name)
    with _announced(host, session, folder, is_new=True):
        _remove_unless_open(host, session, folder, permanent)
    host.sessions.note_deleted(session)
    return session


def _has_something(host: Host, session: str, permanent: bool) -> bool:
    folder = host.data_dir.folder(session)
    return folder.is_dir() or (permanent and folder.name in trash.folder_names(host.data_dir))


def _reserve(host: Host, folder: Path) -> bool:
    """The mark comes first, and one who opens looks for it last, so one of the two gives way."""
    presence = host.data_dir.presence
    presence.mark_deleting(folder.name)
    if is_open := presence.is_open_elsewhere(folder.name):
        presence.unmark_deleting(folder.name)
    return not is_open


@contextmanager
def _announced(host: Host, session: str, folder: Path, *, is_new: bool = False) -> Iterator[None]:
    """Tell the host, unless that was done when the call was queued and the session reserved."""
    presence = host.data_dir.presence
    try:
        if host.will_delete and (is_new or not presence.is_deleting_here(folder.name)):
            if not is_new and not _reserve(host, folder):
                raise _open_elsewhere(session)
            host.will_delete(session)
        yield
    finally:
        presence.unmark_deleting(folder.name)


def _remove_unless_open(host: Host, session: str, folder: Path, permanent: bool) -> None:
    """Once the session is reserved, others can have it open only for one call, which is awaited."""
    data_dir, since = host.data_dir, time.monotonic()
    presence = data_dir.presence
    while True:
        with (
            trash.shredder(data_dir) as shredder,
            host.sessions.paused([session]),
            presence.changing(folder.name),
        ):
            if not presence.is_open_elsewhere(folder.name):
                if folder.is_dir():
                    _remove(data_dir, folder, shredder, permanent)
                return
        if not (presence.is_deleting_here(folder.name) and locks.pause_before_retry(since)):
            raise _open_elsewhere(session)


def _open_elsewhere(session: str) -> SidecarError:
    return SidecarError(ErrorKind.BUSY, f"another process has session {session!r} open")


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
