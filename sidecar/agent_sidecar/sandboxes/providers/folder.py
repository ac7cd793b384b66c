"""One open folder, in which each call takes a single name and follows no link."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, Literal, Protocol, Self

from agent_sidecar_protocol import SandboxEntry

from ...support import files


class Folder(Protocol):
    def names(self) -> list[str]: ...
    def entry(self, name: str) -> SandboxEntry | None: ...
    def permissions(self, name: str) -> int: ...
    def enter(self, name: str) -> AbstractContextManager[Self]: ...
    def reading(self, name: str) -> AbstractContextManager[IO[bytes]]: ...
    def appending(self, name: str, permissions: int) -> AbstractContextManager[IO[bytes]]: ...
    def read_link(self, name: str) -> str: ...
    def make_link(self, name: str, target: str) -> None: ...
    def make_folder(self, name: str) -> None: ...
    def make_removable(self, name: str) -> None: ...
    def remove_file(self, name: str) -> None: ...
    def remove_folder(self, name: str) -> None: ...
    def rename(self, name: str, to: Self, new_name: str) -> None: ...


if sys.platform == "win32":
    _FLAGS = os.O_BINARY
else:
    _FLAGS = os.O_NOFOLLOW | os.O_NONBLOCK  # a named pipe must not hold up the call


class DiskFolder:
    """A folder on disk.

    Held by a descriptor where there are such, so a link swapped in above it changes nothing.

    Its changes are on the disk once it is closed.
    """

    def __init__(self, path: Path, descriptor: int | None) -> None:
        self.path = path
        self._descriptor = descriptor
        self._changed = False

    @classmethod
    def open(cls, path: Path) -> AbstractContextManager[Self]:
        return cls(path.parent, None).enter(path.name)

    @contextmanager
    def enter(self, name: str) -> Iterator[Self]:
        if sys.platform == "win32":
            yield type(self)(self.path / name, None)
        else:
            descriptor = self._open(name, os.O_RDONLY | os.O_DIRECTORY)
            try:
                yield (inner := type(self)(self.path / name, descriptor))
                if inner._changed:
                    files.sync_descriptor(descriptor)
            finally:
                os.close(descriptor)

    def names(self) -> list[str]:
        return os.listdir(self.path if self._descriptor is None else self._descriptor)

    def entry(self, name: str) -> SandboxEntry | None:
        try:
            status = os.lstat(self._at(name), dir_fd=self._descriptor)
        except FileNotFoundError:
            return None
        if stat.S_ISLNK(status.st_mode) or files.is_junction(self._at(name)):
            return SandboxEntry(name=name, kind="link")
        if stat.S_ISREG(status.st_mode):
            return SandboxEntry(name=name, kind="file", size=status.st_size)
        return SandboxEntry(name=name, kind="folder" if stat.S_ISDIR(status.st_mode) else "other")

    def permissions(self, name: str) -> int:
        return os.lstat(self._at(name), dir_fd=self._descriptor).st_mode & 0o777

    def reading(self, name: str) -> IO[bytes]:
        return _regular_file(self._open(name, os.O_RDONLY), "rb")

    @contextmanager
    def appending(self, name: str, permissions: int) -> Iterator[IO[bytes]]:
        self._changed = True
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
        with _regular_file(self._open(name, flags, permissions), "ab") as stream:
            yield stream
            stream.flush()
            files.sync_descriptor(stream.fileno())

    def read_link(self, name: str) -> str:
        return os.readlink(self._at(name), dir_fd=self._descriptor)

    def make_link(self, name: str, target: str) -> None:
        os.symlink(target, self._changing(name), dir_fd=self._descriptor)

    def make_folder(self, name: str) -> None:
        os.mkdir(self._changing(name), dir_fd=self._descriptor)

    def make_removable(self, name: str) -> None:
        """Package caches leave read-only folders behind."""
        with suppress(OSError, NotImplementedError, ValueError):
            if sys.platform == "win32":  # where `chmod` may lack these options
                os.chmod(self._at(name), 0o700)
            else:
                os.chmod(self._at(name), 0o700, dir_fd=self._descriptor, follow_symlinks=False)

    def remove_file(self, name: str) -> None:
        if sys.platform == "win32":
            files.remove_file(self.path / name)
        else:
            os.unlink(self._changing(name), dir_fd=self._descriptor)

    def remove_folder(self, name: str) -> None:
        os.rmdir(self._changing(name), dir_fd=self._descriptor)

    def rename(self, name: str, to: Self, new_name: str) -> None:
        old, new = self._changing(name), to._changing(new_name)
        if sys.platform == "win32":
            files.replace(Path(old), Path(new))
        else:
            os.replace(old, new, src_dir_fd=self._descriptor, dst_dir_fd=to._descriptor)

    def _at(self, name: str) -> str:
        return str(self.path / name) if self._descriptor is None else name

    def _changing(self, name: str) -> str:
        self._changed = True
        return self._at(name)

    def _open(self, name: str, flags: int, permissions: int = 0) -> int:
        return os.open(self._at(name), flags | _FLAGS, permissions, dir_fd=self._descriptor)


def _regular_file(descriptor: int, mode: Literal["rb", "ab"]) -> IO[bytes]:
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError("the file was replaced by something else during the call")
    return open(descriptor, mode)
