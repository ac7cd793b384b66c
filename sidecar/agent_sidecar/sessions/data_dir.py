"""A data directory's session folders: finding one, and the one way that one comes to be."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import attrs

from agent_sidecar_protocol import ErrorKind, SidecarError, disk_name

from ..store import no_room, session_file, summary
from ..store.database import Database
from ..store.failures import as_sidecar_errors
from ..store.summary import Summary
from ..support import files, layout, reserve
from ..support.layout import DATABASE
from ..support.presence import Presence

SWAPPING = "swapping.json"


class DataDir:
    """A data directory and the session folders in it.

    Nothing is created until something is stored.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.sessions = layout.SESSIONS.at(root)
        self.trash = layout.TRASH.at(root)
        self.not_to_import = layout.NOT_TO_IMPORT.at(root)
        self.pending = layout.PENDING.at(root)
        self.old_journal = layout.OLD_JOURNAL.at(root)
        self.sandbox_file = layout.SANDBOX_RECORDS.at(root)
        self.catalogue = layout.CATALOGUE.at(root)
        self.presence = Presence(root)
        self._synced_as: tuple[int, int, int] | None = None

    def folder(self, session: str) -> Path:
        return _paths(self.sessions, session)[0]

    def database(self, session: str) -> Path:
        return _paths(self.sessions, session)[1]

    def exists(self, session: str) -> bool:
        return self.database(session).exists()

    def foreign_folder(self, session: str) -> Path | None:
        """Where another program's file for this session lies, if there is one."""
        folder = self.folder(session)
        if not folder.exists():
            folder = self.sessions / (name := vscode_name(session))
            # The listing tells the exact spelling, where the file system ignores case.
            if not os.path.isdir(folder) or name not in files.names_in(self.sessions):
                return None
        return folder if is_foreign(folder) else None

    def sync_names(self) -> None:
        """Make the names of all session folders last, unless none has changed since we did."""
        now, status = time.time_ns(), self.sessions.stat()
        state = status.st_ino, status.st_mtime_ns, status.st_ctime_ns
        if state != self._synced_as:
            files.sync(self.sessions)
            if status.st_mtime_ns < now - files.COARSEST_TIME_NS:  # any change will now show
                self._synced_as = state

    def folder_names(self) -> list[str]:
        names = files.names_in(self.sessions)
        return [name for name in names if os.path.isdir(os.path.join(self.sessions, name))]

    @contextmanager
    def reading(self, session: str) -> Iterator[tuple[Database, Summary]]:
        """A brief look at a stored session, open or not, that stays out of its queue."""
        if not self.exists(session):
            raise not_found(session)
        with self.looking_into(disk_name(session)) as found:
            if found is None:
                raise not_found(session)
            yield found

    @contextmanager
    def looking_into(self, folder: str) -> Iterator[tuple[Database, Summary] | None]:
        """As `read_folder`, with the guard. No one can open the session while that is held."""
        with self.presence.guard(folder):
            is_unused = not self.presence.is_open_anywhere(folder)
            with read_folder(self.sessions / folder, folder, is_unused=is_unused) as found:
                yield found

    @contextmanager
    def new_folder(self, session: str) -> Iterator[Path]:
        """Yield a folder to fill. It then becomes the session, whole, unless that exists."""
        self.refuse_existing(session)
        files.make_folder(self.sessions)
        with self.presence.scratch() as draft:
            yield draft
            files.sync_tree(draft)
            self.move_in(draft, session)
        reserve.set_aside(self.root)

    def move_in(self, source: Path, session: str) -> None:
        folder = self.folder(session)
        with self.presence.changing(folder.name):
            self.refuse_half_landed(folder.name)
            self.refuse_existing(session)
            if folder.is_dir():
                folder.rmdir()
            files.move_to_vacant(source, folder)

    def is_taken(self, session: str) -> bool:
        return bool(files.names_in(self.folder(session)) or self.foreign_folder(session))

    def refuse_half_landed(self, folder: str) -> None:
        """For a process that was killed, just now, while it swapped this session's files."""
        for entry in (self.pending / name for name in files.names_in(self.pending)):
            if (entry / SWAPPING).exists() and (entry / "replaced" / folder).exists():
                message = "an interrupted checkout of this session is not yet undone: try again"
                raise SidecarError(ErrorKind.BUSY, message)

    def refuse_existing(self, session: str) -> None:
        if self.is_taken(session):
            raise already_exists(session)


@lru_cache(256)
def _paths(sessions: Path, session: str) -> tuple[Path, Path]:
    """Its folder and its database. One open asks for them ten times."""
    folder = sessions / disk_name(session)
    return folder, folder / DATABASE


@contextmanager
def read_folder(
    folder: Path, name: str, *, is_unused: bool = False
) -> Iterator[tuple[Database, Summary] | None]:
    """One snapshot of the database in a folder, or None if it has none. Hold the folder's guard.

    A folder that was copied or renamed by hand holds the session that its `name` spells.
    """
    if not (folder / DATABASE).exists():
        yield None
        return
    with no_room.read(folder / DATABASE, is_unused=is_unused) as db, db.transaction(write=False):
        found = summary.read(db)
        if disk_name(found.id) != name:
            if disk_name(name) != name:
                raise SidecarError(ErrorKind.SESSION_NOT_FOUND, f"no session id leads to {folder}")
            found = attrs.evolve(found, id=name, owner=None)
        yield db, found


def read_summary(folder: Path, name: str) -> Summary | None:
    with read_folder(folder, name) as found:
        return None if found is None else found[1]


def is_foreign(folder: Path) -> bool:
    """False for a file that is damaged or has just gone; opening it will say so."""
    try:
        with as_sidecar_errors():
            return not session_file.read_header(folder / DATABASE).is_ours
    except SidecarError:
        return False


def vscode_name(session: str) -> str:
    """VS Code's folder for a session. It replaces UTF-16 units, of which an emoji has two."""
    return re.sub(r"[^A-Za-z0-9_.-]", lambda char: "--" if char[0] > "\uffff" else "-", session)


def new_id() -> str:
    import uuid  # a hook starts without it

    return str(uuid.uuid4())


def not_found(session: str) -> SidecarError:
    return SidecarError(ErrorKind.SESSION_NOT_FOUND, f"there is no session {session!r}")


def already_exists(session: str) -> SidecarError:
    return SidecarError(ErrorKind.ALREADY_EXISTS, f"session {session!r} already exists")
