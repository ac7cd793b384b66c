"""Deleting one session, or those that a host no longer knows."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, SidecarError, disk_name

from ..store import session_file
from ..store.database import Database
from ..store.failures import as_sidecar_errors
from ..store.summary import Summary
from ..support import files, locks
from ..support.layout import DATABASE
from . import cataloguing, family, trash
from .data_dir import DataDir, read_summary, vscode_name
from .storage import Storage

# VS Code keeps working trees beside its sessions. They hold no database, and are no orphans.
_WORKTREE_PREFIX = "devcontainer-worktree-"


def delete(
    storage: Storage, session: str, gone: set[str], *, permanent: bool, subagents: bool = False
) -> None:
    """Here and below, `gone` gets the name of each folder that goes for good."""
    data_dir, folder = storage.data_dir, storage.data_dir.folder(session)
    with (
        _announced(storage, session, folder)
        if _has_something(storage, session, permanent)
        else nullcontext()
    ):
        if subagents:
            _delete_subagents(storage, session, gone, permanent)
        if folder.is_dir():
            _remove_unless_open(storage, session, folder, permanent)
        elif foreign := data_dir.foreign_folder(session):
            raise session_file.foreign(foreign / DATABASE)  # other ids lead to that folder too
    storage.sessions.note_deleted(session)
    storage.claims.pop(session, None)
    if permanent:
        gone.add(folder.name)
        trash.purge(data_dir, folder.name)


def _delete_subagents(storage: Storage, session: str, gone: set[str], permanent: bool) -> None:
    """The deepest first, so that a call which is cut short can still find the rest."""
    found = subagents_of(storage, session)
    for one in (session, *found):
        if storage.data_dir.presence.is_open_elsewhere(disk_name(one)):
            raise _open_elsewhere(one)
    for one in reversed(found):
        delete(storage, one, gone, permanent=permanent)


def subagents_of(storage: Storage, session: str) -> list[str]:
    """At every depth, also those in the trash. Each comes after its parent."""
    data_dir = storage.data_dir
    trashed = [one for one in trash.summaries(data_dir) if one.kind == "child"]

    def read(db: Database) -> list[str]:
        found = [session]
        for parent in found:  # grows as it is walked
            below = family.members(db, [parent], with_forks=False)
            live = [one.id for one in below if one.level == 1 and data_dir.exists(one.id)]
            # One whose id another session has taken is left to the trash.
            deleted = [
                one.id for one in trashed if one.parent == parent and not data_dir.exists(one.id)
            ]
            found += [one for one in dict.fromkeys(live + deleted) if one not in found]
        return found[1:]

    return cataloguing.query(storage, read)


def undelete(
    storage: Storage, session: str, keep: Callable[[str], str], *, subagents: bool
) -> None:
    """`keep` is told of each id before it comes back."""
    trash.restore(storage.data_dir, keep(session))
    for one in subagents_of(storage, session) if subagents else ():
        if not storage.data_dir.exists(one):
            trash.restore(storage.data_dir, keep(one))


def reserve(storage: Storage, session: str, *, permanent: bool) -> bool:
    """Whether `delete` can go ahead. If so, other hosts cannot open the session until it has."""
    folder = storage.data_dir.folder(session)
    return _has_something(storage, session, permanent) and _reserve(storage, folder)


def delete_unused(
    storage: Storage,
    seen: Summary,
    is_newer: Callable[[str], bool],
    gone: set[str],
    *,
    permanent: bool,
) -> bool:
    """Unless it has been opened or written since it was `seen`."""
    folder = storage.data_dir.folder(seen.id)

    def find() -> str | None:
        is_used = _is_open(storage, folder) or is_newer(seen.id)
        return None if is_used or read_summary(folder, folder.name) != seen else seen.id

    return _remove_if(storage, folder, find, gone, permanent) is not None


def clean_up(
    storage: Storage,
    known: Collection[str],
    is_newer: Callable[[str], bool],
    gone: set[str],
    *,
    permanent: bool,
) -> list[str]:
    if not storage.host_name:
        raise SidecarError(
            ErrorKind.HOST_NAME_REQUIRED,
            "clean-up takes only this host's sessions: give clientInfo.name in initialize",
        )
    vscode_names = set(map(vscode_name, known))
    spared = {*known, *family.children_of_any(storage, known)}

    def find(folder: Path) -> str | None:
        orphan = _orphan_in(storage, folder, vscode_names)
        return None if orphan is None or is_newer(orphan) else orphan

    names = sorted(set(storage.data_dir.folder_names()) - set(map(disk_name, spared)))
    folders = (storage.data_dir.sessions / name for name in names)
    removed = (_remove_if(storage, one, partial(find, one), gone, permanent) for one in folders)
    return [session for session in removed if session is not None]


def _remove_if(
    storage: Storage, folder: Path, find: Callable[[], str | None], gone: set[str], permanent: bool
) -> str | None:
    session = _remove_found(storage, folder, find, permanent)
    if session is not None and permanent:
        gone.add(folder.name)
        trash.purge(storage.data_dir, folder.name)
    return session


def _remove_found(
    storage: Storage, folder: Path, find: Callable[[], str | None], permanent: bool
) -> str | None:
    """`find` runs under the folder's guard, and gives the id of what it holds if that is to go."""
    data_dir = storage.data_dir
    with trash.destroying(data_dir) as doomed, data_dir.presence.changing(folder.name):
        if (session := find()) is None:
            return None
        if storage.will_delete is None:
            _remove(data_dir, folder, doomed, permanent)
            return session
        data_dir.presence.mark_deleting(folder.name)
    with _announced(storage, session, folder, is_new=True):
        _remove_unless_open(storage, session, folder, permanent)
    storage.sessions.note_deleted(session)
    return session


def _has_something(storage: Storage, session: str, permanent: bool) -> bool:
    folder = storage.data_dir.folder(session)
    return folder.is_dir() or (permanent and folder.name in trash.folder_names(storage.data_dir))


def _reserve(storage: Storage, folder: Path) -> bool:
    """The mark comes first, and one who opens looks for it last, so one of the two gives way."""
    presence = storage.data_dir.presence
    presence.mark_deleting(folder.name)
    if is_open := presence.is_open_elsewhere(folder.name):
        presence.unmark_deleting(folder.name)
    return not is_open


@contextmanager
def _announced(
    storage: Storage, session: str, folder: Path, *, is_new: bool = False
) -> Iterator[None]:
    """Tell the host, unless that was done when the call was queued and the session reserved."""
    presence = storage.data_dir.presence
    try:
        if storage.will_delete and (is_new or not presence.is_deleting_here(folder.name)):
            if not is_new and not _reserve(storage, folder):
                raise _open_elsewhere(session)
            storage.will_delete(session)
        yield
    finally:
        presence.unmark_deleting(folder.name)


def _remove_unless_open(storage: Storage, session: str, folder: Path, permanent: bool) -> None:
    """Once the session is reserved, others can have it open only for one call, which is awaited."""
    data_dir, since = storage.data_dir, time.monotonic()
    presence = data_dir.presence
    while True:
        with (
            trash.destroying(data_dir) as doomed,
            storage.sessions.paused([session]),
            presence.changing(folder.name),
        ):
            if not presence.is_open_elsewhere(folder.name):
                if folder.is_dir():
                    _remove(data_dir, folder, doomed, permanent)
                return
        if not (presence.is_deleting_here(folder.name) and locks.pause_before_retry(since)):
            raise _open_elsewhere(session)


def _open_elsewhere(session: str) -> SidecarError:
    return SidecarError(ErrorKind.BUSY, f"another process has session {session!r} open")


def _orphan_in(storage: Storage, folder: Path, vscode_names: set[str]) -> str | None:
    """The id of what the folder holds, if this host's clean-up may take it."""
    if _is_open(storage, folder):
        return None
    if not (folder / DATABASE).exists():
        is_vscodes = folder.name in vscode_names or folder.name.startswith(_WORKTREE_PREFIX)
        is_debris = folder.is_dir() and not files.is_link(folder) and not is_vscodes
        return folder.name if is_debris else None
    try:
        with as_sidecar_errors():
            found = read_summary(folder, folder.name)
    except SidecarError:  # there is no telling whose it is
        return None
    return found.id if found and found.host == storage.host_name else None


def _is_open(storage: Storage, folder: Path) -> bool:
    presence = storage.data_dir.presence
    return presence.is_open_here(folder.name) or presence.is_open_elsewhere(folder.name)


def _remove(data_dir: DataDir, folder: Path, doomed: Path, permanent: bool) -> None:
    if permanent:
        trash.destroy(data_dir, folder, doomed / folder.name)
    else:
        trash.throw_away(data_dir, folder)
