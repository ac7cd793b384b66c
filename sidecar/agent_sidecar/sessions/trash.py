"""Deleted sessions, kept for seven days as `trash/<time of deletion>-<folder>`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from agent_sidecar_protocol import ErrorKind, SidecarError, TrashedSession, disk_name

from ..store import bookmarks, checkpoints, no_room, session_file
from ..store.failures import as_sidecar_errors
from ..store.summary import Summary
from ..support import clock, files, layout
from ..support.layout import DATABASE
from . import traces
from .data_dir import DataDir, read_summary

RETENTION = layout.TRASH_LIFETIME // timedelta(microseconds=1)


class _Entry(NamedTuple):
    deleted_at: int
    folder: str
    path: Path


def throw_away(data_dir: DataDir, folder: Path) -> None:
    """Call it under the folder's guard."""
    # After any namesake, even if the clock was set back.
    earlier = (entry.deleted_at + 1 for entry in _entries(data_dir) if entry.folder == folder.name)
    files.move(folder, data_dir.trash / f"{max([clock.now(), *earlier])}-{folder.name}")
    files.sync(folder.parent)


def restore(data_dir: DataDir, session: str) -> None:
    expire(data_dir)
    for entry in _entries(data_dir):
        if entry.folder == disk_name(session):
            try:
                return data_dir.move_in(entry.path, session)
            except FileNotFoundError:  # another process was first
                continue
    raise SidecarError(ErrorKind.SESSION_NOT_FOUND, f"session {session!r} is not in the trash")


def list_all(data_dir: DataDir) -> list[TrashedSession]:
    expire(data_dir)
    return [_describe(data_dir, entry) for entry in _entries(data_dir)]


def folder_names(data_dir: DataDir) -> set[str]:
    return {entry.folder for entry in _entries(data_dir)}


def folders(data_dir: DataDir) -> list[tuple[str, Path]]:
    """The name that each had as a session's folder, and where it is now."""
    return [(entry.folder, entry.path) for entry in _entries(data_dir)]


def summaries(data_dir: DataDir) -> list[Summary]:
    """Of those that can be read."""
    return [found for entry in _entries(data_dir) if (found := _summary(data_dir, entry))]


def purge(data_dir: DataDir, folder: str) -> None:
    for entry in _entries(data_dir):
        if entry.folder == folder:
            _purge(data_dir, entry)


def empty(data_dir: DataDir, gone: set[str]) -> None:
    """Adds the folders' names to `gone`."""
    for entry in _entries(data_dir):
        _purge(data_dir, entry)
        gone.add(entry.folder)


def expire(data_dir: DataDir) -> None:
    expired = [entry for entry in _entries(data_dir) if entry.deleted_at + RETENTION < clock.now()]
    for entry in expired:
        _purge(data_dir, entry)
    if expired:
        traces.clear(data_dir, {entry.folder for entry in expired})


@contextmanager
def destroying(data_dir: DataDir) -> Iterator[Path]:
    """Yield a folder into which sessions that go for good are moved, under their folders' names.

    Their files and checkpoint refs go when the block ends, so enter it before taking a guard.
    """
    with data_dir.presence.scratch() as scratch:
        yield scratch
        for name in files.names_in(scratch):
            rows = _checkpoints_in(scratch / name)
            files.remove_tree(scratch / name)  # first, as git needs room
            if rows != []:
                _release_checkpoints(data_dir, name, rows)


def _release_checkpoints(
    data_dir: DataDir, name: str, rows: list[checkpoints.Stored] | None
) -> None:
    from . import checkpoint_refs  # few deletions need the code for git

    namesakes = [entry.path for entry in _entries(data_dir) if entry.folder == name]
    with data_dir.presence.guard(name):
        others = [one for one in (data_dir.sessions / name, *namesakes) if one.exists()]
        spared = [row for folder in others for row in _checkpoints_in(folder) or ()]
    if rows:
        checkpoint_refs.release(data_dir.root, name, rows, spared)
    elif not others:
        checkpoint_refs.release_unlisted(data_dir.root, name)


def is_gone(data_dir: DataDir, folder: str) -> bool:
    """Whether neither a session nor the trash has a folder of this name."""
    with data_dir.presence.guard(folder):
        return not (data_dir.sessions / folder).exists() and folder not in folder_names(data_dir)


def destroy(data_dir: DataDir, folder: Path, doomed: Path) -> None:
    """Make a folder vanish in one step. An imported session is noted, so that it stays away."""
    with suppress(SidecarError), as_sidecar_errors():  # damaged, or the disk is full
        if not files.is_link(folder) and _was_imported(folder):
            files.make_folder(data_dir.not_to_import)
            (data_dir.not_to_import / doomed.name).touch(mode=0o600)
            files.sync(data_dir.not_to_import)
    if rows := _checkpoints_in(folder):
        from .checkpoint_refs import mark_going

        mark_going(data_dir.root, doomed.name, rows)
    folder.rename(doomed)
    files.sync(folder.parent)


def _was_imported(folder: Path) -> bool:
    if not session_file.read_header(folder / DATABASE).is_ours:
        return False
    with session_file.read_without_room(folder / DATABASE) as db:
        return bookmarks.was_imported(db)


def _checkpoints_in(folder: Path) -> list[checkpoints.Stored] | None:
    """None if its file cannot be read."""
    if files.is_link(folder) or not (folder / DATABASE).exists():  # of a link, only the link goes
        return []
    try:
        with as_sidecar_errors(), no_room.read(folder / DATABASE, is_unused=False) as db:
            return checkpoints.list_all(db)
    except SidecarError:
        return None


def _purge(data_dir: DataDir, entry: _Entry) -> None:
    with destroying(data_dir) as place, data_dir.presence.guard(entry.folder):
        if entry.path.exists():
            destroy(data_dir, entry.path, place / entry.folder)


def _entries(data_dir: DataDir) -> list[_Entry]:
    """The last deleted first."""
    matches = (re.fullmatch(r"([0-9]+)-(.+)", name) for name in files.names_in(data_dir.trash))
    entries = (_Entry(int(m[1]), m[2], data_dir.trash / m[0]) for m in matches if m)
    return sorted(entries, reverse=True)


def _summary(data_dir: DataDir, entry: _Entry) -> Summary | None:
    try:
        with as_sidecar_errors(), data_dir.presence.guard(entry.folder):
            return read_summary(entry.path, entry.folder)
    except SidecarError:
        return None  # foreign or damaged, and still worth restoring


def _describe(data_dir: DataDir, entry: _Entry) -> TrashedSession:
    found = _summary(data_dir, entry)
    return TrashedSession(
        session=found.id if found else entry.folder,
        title=found.title if found else None,
        deleted_at=clock.milliseconds(entry.deleted_at),
        expires_at=clock.milliseconds(entry.deleted_at + RETENTION),
    )
