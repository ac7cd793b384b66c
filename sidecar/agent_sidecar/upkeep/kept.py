"""Saved states, workspaces and sandbox snapshots, which stay until someone frees them."""

import stat
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, KeptCopy, SidecarError, disk_name

from ..sandboxes.providers.local import Slot
from ..sessions import cataloguing, trash
from ..sessions.data_dir import DataDir, read_summary
from ..sessions.preserving import saved_states
from ..sessions.storage import Storage
from ..snapshots import undos
from ..store import catalogue, no_room, rewinds, undo_file
from ..store.failures import as_sidecar_errors
from ..support import files, layout


def live_states(data_dir: DataDir, names: Collection[str] | None = None) -> Iterator[KeptCopy]:
    """Of all sessions, or of those with these folders. Each session's oldest comes first."""
    for name in sorted(data_dir.folder_names() if names is None else names):
        yield from _states_in(data_dir, name, data_dir.sessions / name)


def trashed_states(data_dir: DataDir, names: Collection[str] | None = None) -> Iterator[KeptCopy]:
    for name, folder in trash.folders(data_dir):
        if names is None or name in names:
            yield from _states_in(data_dir, name, folder)


def _states_in(data_dir: DataDir, name: str, folder: Path) -> list[KeptCopy]:
    if files.is_link(folder) or not saved_states(folder):  # of a link, only the link ever goes
        return []
    with data_dir.presence.guard(name):
        summary = None
        with suppress(SidecarError), as_sidecar_errors():
            summary = read_summary(folder, name)
        return [
            KeptCopy(
                id=path.relative_to(data_dir.root).as_posix(),
                kind="savedState",
                session=summary.id if summary else name,
                size=files.size_under(path),
                files=_replaced_files(path),
            )
            for path in saved_states(folder)
        ]


def _replaced_files(path: Path) -> list[str]:
    with suppress(SidecarError), as_sidecar_errors(), no_room.read(path, is_unused=False) as saved:
        workspace = undo_file.about(saved).workspace or ""
        return [
            str(Path(workspace, one.path))
            for one in undo_file.files(saved)
            if one.before and not stat.S_ISDIR(one.before[0])
        ]
    return []


def folders(root: Path) -> Iterator[KeptCopy]:
    """The workspaces, and the snapshots of the built-in providers' sandboxes."""
    workspaces = sorted(layout.WORKSPACES.at(root).glob("*"))
    snapshots = sorted(filter(Path.is_dir, layout.SANDBOXES.at(root).glob("*/snapshots/*")))
    for path in (*workspaces, *snapshots):
        yield KeptCopy(
            id=path.relative_to(root).as_posix(),
            kind="workspace" if path in workspaces else "sandboxSnapshot",
            size=files.size_under(path),
            files=sorted(map(str, files.files_under(path))),
        )


def refuse_in_use(storage: Storage, copy: KeptCopy) -> None:
    if copy.id.startswith(f"{layout.TRASH.pattern}/"):
        message = f"{copy.id} goes with its session: empty the trash, or undelete the session first"
        raise SidecarError(ErrorKind.INVALID_PARAMS, message)
    if copy.kind != "workspace":
        return
    path = (storage.data_dir.root / copy.id).resolve()
    opened = storage.data_dir.presence.open_by_the_living()
    for one in (entry.summary for entry in cataloguing.query(storage, catalogue.everything)):
        is_its_own = path.name.rpartition("-")[0] == disk_name(one.id)
        works_there = one.cwd and Path(catalogue.cwd_keys(one.cwd)[1]).is_relative_to(path)
        if disk_name(one.id) in opened and (is_its_own or works_there):
            message = f"session {one.id!r} is open, and may be working in {path}"
            raise SidecarError(ErrorKind.BUSY, message)


def free(storage: Storage, copy: KeptCopy) -> None:
    """Free a session's saved states from the oldest on: each builds on the later ones."""
    path = storage.data_dir.root / copy.id
    if copy.kind == "savedState" and copy.session:
        with storage.writing_quietly(copy.session) as db:
            if path.with_suffix(layout.UNDO_MARKER).exists():
                message = f"the rewind that saved {copy.id} is not finished"
                raise SidecarError(ErrorKind.BUSY, message)
            for suffix in layout.SQLITE_SUFFIXES:
                path.with_name(path.name + suffix).unlink(missing_ok=True)
            files.sync(path.parent)
            rewinds.note_freed(db, path.stem)
    elif copy.kind == "sandboxSnapshot":
        Slot(path.parent, path.name).clear()
    elif copy.kind == "checkoutUndo":
        with undos.locked(storage.data_dir.root):
            path.unlink(missing_ok=True)
            files.sync(path.parent)
    else:
        with storage.data_dir.presence.scratch() as scratch, suppress(FileNotFoundError):
            path.rename(scratch / path.name)  # no half of it may stay in use
            files.sync(path.parent)
