"""Looking at the user's files. A link is never followed, at any depth."""

import errno
import os
import stat
import sys
import tempfile
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from ..support import files
from .states import (
    FILE,
    FOLDER,
    LINK,
    MAX_FILE_BYTES,
    State,
    bits_of,
    blob_id,
    folder_state,
    kind_of,
    parents_of,
)

Obstacle = Literal["nestedRepository", "tooLarge", "unreadable"]
_OUT_OF_REACH = (errno.EACCES, errno.EPERM, errno.ELOOP, errno.ENAMETOOLONG)
"""A name that another system allowed may be too long for this one."""
_JUNCTION = stat.S_IFSOCK
"""Like a socket, a junction is neither entered, saved nor replaced."""


class DiskEntry(NamedTuple):
    """A file, a link or a folder. A link's data is its target, and a folder has none."""

    mode: int
    """As `stat` gives it, but a link has no permissions."""
    data: bytes = b""

    def state(self, algorithm: str) -> State:
        if stat.S_ISDIR(self.mode):
            return folder_state(bits_of(self.mode))
        has_no_such_bit = sys.platform == "win32" and self.mode != LINK
        kind = None if has_no_such_bit else kind_of(self.mode)
        return State(blob_id(self.data, algorithm), kind, bits_of(self.mode))


class Disk:
    """The files under one folder. Paths are relative to `root`, which itself has the empty path.

    A path must be spelt as it is on disk, even where the file system ignores case.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self._listings: dict[Path, set[str]] = {}

    def obstacle(self, path: str) -> Obstacle | None:
        """Why what is there now could not be saved, or may not be touched."""
        try:
            mode, size = self._status(path)
        except OSError as error:
            if error.errno in _OUT_OF_REACH:
                return "unreadable"
            raise
        if any(self.is_repository(parent) for parent in self._folders_above(path)):
            return "nestedRepository"
        if stat.S_ISREG(mode) and size > MAX_FILE_BYTES:
            return "tooLarge"
        if stat.S_ISREG(mode):
            return None if os.access(self.root / path, os.R_OK) else "unreadable"
        return None if not mode or stat.S_ISLNK(mode) or stat.S_ISDIR(mode) else "unreadable"

    def is_repository(self, folder: str) -> bool:
        return os.path.lexists(self.root / folder / ".git")

    def mode(self, path: str) -> int:
        """0 if nothing is there."""
        mode, _ = self._status(path)
        return LINK if stat.S_ISLNK(mode) else mode

    def spelling(self, path: str) -> str:
        """The path as the disk spells it, as far as it exists."""
        folder, slash, name = path.rpartition("/")
        folder = folder and self.spelling(folder)
        full = self.root / folder / name
        if name and os.path.lexists(full) and not self._is_own_name(full):
            twins = (one for one in self._listings[full.parent] if _folded(one) == _folded(name))
            name = next(twins, name)
        return folder + slash + name

    def read(self, path: str) -> DiskEntry | None:
        mode = self.mode(path)
        if mode == LINK:
            return DiskEntry(mode, os.fsencode(os.readlink(self.root / path)))
        if stat.S_ISREG(mode):
            return DiskEntry(mode, (self.root / path).read_bytes())
        return DiskEntry(mode) if mode else None

    def inside(self, folder: str) -> list[str] | None:
        """The paths of what a folder holds, or None if it may not be looked into."""
        try:
            return [f"{folder}/{name}" for name in os.listdir(f"{self.root / folder}/.")]
        except PermissionError:
            return None

    def change_times(self, folder: str) -> Iterator[int]:
        """When each thing in a folder last changed, at any depth, in microseconds."""
        if self.obstacle(folder) or not stat.S_ISDIR(self.mode(folder)):
            return
        for parent, folders, names in files.walk(self.root / folder):
            for name in (*folders, *names):
                with suppress(OSError):
                    yield files.changed_at(os.lstat(f"{parent}/{name}")) // 1000

    def may_change(self, folder: str) -> bool:
        """Whether its names can be changed, if need be once its owner has been given leave to."""
        path = self.root / folder
        if os.access(path, os.W_OK | os.X_OK):
            return True
        status = path.stat()
        return (
            sys.platform != "win32"
            and status.st_uid == os.geteuid()
            and not is_open(status.st_mode)
        )

    def _folders_above(self, path: str) -> Iterator[str]:
        """The parents, from the outermost, for as long as they are real folders."""
        for parent in parents_of(path):
            if not stat.S_ISDIR(self._lstat(parent)[0]):
                return
            yield parent

    def _status(self, path: str) -> tuple[int, int]:
        """Mode and size; zeros if nothing is there, or it could be reached only through a link."""
        if len(list(self._folders_above(path))) < path.count("/"):
            return 0, 0
        return self._lstat(path)

    def _lstat(self, path: str) -> tuple[int, int]:
        full = self.root / path
        try:
            status = full.lstat()
        except (FileNotFoundError, NotADirectoryError):
            return 0, 0
        if path and not self._is_own_name(full):
            return 0, 0
        if path and stat.S_ISDIR(status.st_mode) and files.is_junction(full):
            return _JUNCTION, 0
        return as_kept(status.st_mode), status.st_size

    def _is_own_name(self, path: Path) -> bool:
        """False if the name only leads to a file that has another, as in another letter case."""
        folder, name = path.parent, path.name
        if name in self._listings.get(folder, ()):
            return True
        # On Linux few file systems ignore case, and one look tells.
        if sys.platform == "linux" and not os.path.lexists(f"{folder}/{name.swapcase()}"):
            return True
        try:
            self._listings[folder] = set(os.listdir(folder))
        except (PermissionError, NotADirectoryError):
            return True
        return name in self._listings[folder]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def as_kept(mode: int) -> int:
    """Of permissions, Windows keeps only whether a file is read-only. Python makes up the rest."""
    if sys.platform == "win32" and stat.S_ISREG(mode):
        return stat.S_IFREG | (0o666 if mode & stat.S_IWUSR else 0o444)
    return FOLDER | 0o777 if sys.platform == "win32" and stat.S_ISDIR(mode) else mode


def is_open(mode: int) -> bool:
    """Whether a folder's owner may list, enter and change it."""
    return mode & 0o700 == 0o700


def usual_bits(kind: int) -> int:
    """What the umask leaves a new file or folder of this git mode."""
    bits = 0o666 if kind == FILE else 0o777
    return bits if sys.platform == "win32" else bits & _unmasked()


@cache
def _unmasked() -> int:
    """Reading the umask directly would change it for other threads."""
    with tempfile.TemporaryDirectory() as folder:
        (probe := Path(folder, "probe")).touch(0o777)
        return stat.S_IMODE(probe.stat().st_mode)
