"""The file calls, kept inside a root by walking each path one name at a time."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

import attrs

from agent_sidecar_protocol import ErrorKind, SandboxEntry, SidecarError

from ...support.files import draft_name, is_allowed_name
from . import trees
from .folder import Folder

MAX_READ_BYTES = 64 * 1024 * 1024
_MAX_LINKS = 40
_MAX_NAMES = 128
_NEW_FILE = 0o666


@attrs.frozen
class _Place:
    """Where a path led. For the root itself, `name` is `.` and there are no `parts`."""

    path: str
    parts: list[str]
    folder: Folder
    name: str

    def entry(self) -> SandboxEntry | None:
        return self.folder.entry(self.name)

    def expect(self, kind: str | None = None) -> SandboxEntry:
        if (entry := self.entry()) is None:
            raise _missing(self.path)
        if kind not in (None, entry.kind):
            raise _refused(self.path, f"is not a {kind}")
        return entry

    def expect_below_root(self) -> SandboxEntry:
        if not self.parts:
            raise _refused(self.path, "is the sandbox itself")
        return self.expect()

    @contextmanager
    def draft(self) -> Iterator[str]:
        """A free name beside this one. What is put there takes its place whole."""
        name = draft_name()
        try:
            yield name
            self.folder.rename(name, self.folder, self.name)
        finally:
            trees.remove(self.folder, name)


class ConfinedFiles:
    """A sandbox's files.

    Links are followed here, never by the operating system, and only while they stay inside.
    """

    def __init__(self, open_root: Callable[[], AbstractContextManager[Folder]]) -> None:
        self._open_root = open_root

    def read_file(self, path: str) -> bytes:
        with self._find(path, follow=True) as place:
            place.expect("file")
            with place.folder.reading(place.name) as stream:
                content = stream.read(MAX_READ_BYTES + 1)
        if len(content) > MAX_READ_BYTES:
            raise SidecarError(ErrorKind.TOO_LARGE, f"{path!r} is over {MAX_READ_BYTES} bytes")
        return content

    def write_file(self, path: str, content: bytes) -> None:
        with self._find(path, follow=True, make=True) as place:
            permissions = _permissions_to_write(place)
            with place.draft() as name, place.folder.appending(name, permissions) as stream:
                stream.write(content)

    def append_file(self, path: str, content: bytes) -> None:
        with (
            self._find(path, follow=True, make=True) as place,
            place.folder.appending(place.name, _permissions_to_write(place)) as stream,
        ):
            stream.write(content)

    def stat(self, path: str) -> SandboxEntry:
        with self._find(path) as place:
            return place.expect()

    def list_folder(self, path: str) -> list[SandboxEntry]:
        with self._find(path, follow=True) as place:
            place.expect("folder")
            with place.folder.enter(place.name) as folder:
                return [entry for name in sorted(folder.names()) if (entry := folder.entry(name))]

    def make_folder(self, path: str) -> None:
        with self._find(path, follow=True, make=True) as place:
            _make_if_missing(place)
            place.expect("folder")

    def remove(self, path: str, recursive: bool) -> None:
        with self._find(path) as place:
            if place.expect_below_root().kind == "folder" and not recursive:
                with place.folder.enter(place.name) as folder:
                    if folder.names():
                        raise _refused(path, "is not empty: set `recursive` to remove it")
                place.folder.remove_folder(place.name)
            else:
                trees.remove(place.folder, place.name)

    def copy(self, path: str, target: str) -> None:
        with self._find_both(path, target) as (old, new), new.draft() as name:
            trees.copy(old.folder, old.name, new.folder, name)

    def move(self, path: str, target: str) -> None:
        with self._find_both(path, target) as (old, new):
            old.folder.rename(old.name, new.folder, new.name)

    def read_link(self, path: str) -> str:
        with self._find(path) as place:
            place.expect("link")
            return place.folder.read_link(place.name)

    def folder_parts(self, path: str) -> list[str]:
        """The names that lead from the root to a folder, with no link among them."""
        with self._find(path, follow=True) as place:
            place.expect("folder")
            return place.parts

    @contextmanager
    def _find(self, path: str, *, follow: bool = False, make: bool = False) -> Iterator[_Place]:
        with self._open_root() as root, _place(root, path, _resolve(root, path, follow), make) as p:
            yield p

    @contextmanager
    def _find_both(self, path: str, target: str) -> Iterator[tuple[_Place, _Place]]:
        with self._open_root() as root, _place(root, path, _resolve(root, path)) as old:
            kind = old.expect_below_root().kind
            parts = _resolve(root, target)
            if parts[: len(old.parts)] == old.parts:
                raise _refused(target, f"is, or lies in, {path!r}")
            with _place(root, target, parts, make=True) as new:
                if (taken := new.entry()) and "folder" in (kind, taken.kind):
                    raise SidecarError(ErrorKind.ALREADY_EXISTS, f"{target!r} is already there")
                yield old, new


def _resolve(root: Folder, path: str, follow: bool = False) -> list[str]:
    """The path's names without `..` and links. The last is left a link unless `follow`."""
    parts: list[str] = []
    ahead = _names(path, path)
    links = 0
    while ahead:
        if (name := ahead.pop(0)) == "..":
            if not parts:
                raise _refused(path, "leads out of the sandbox")
            parts.pop()
        elif (ahead or follow) and (target := _link_at(root, path, [*parts, name])):
            if (links := links + 1) > _MAX_LINKS:
                raise _refused(path, "leads through too many links")
            ahead[:0] = _names(target, path)
        else:
            parts.append(name)
    return parts


def _link_at(root: Folder, path: str, parts: list[str]) -> str | None:
    with suppress(SidecarError), _place(root, path, parts) as place:
        place.expect("link")
        return place.folder.read_link(place.name)
    return None


@contextmanager
def _place(root: Folder, path: str, parts: list[str], make: bool = False) -> Iterator[_Place]:
    """Open the folders above the last name. One that has since become a link is refused."""
    with ExitStack() as opened:
        folder = root
        for name in parts[:-1]:
            above = _Place(path, parts, folder, name)
            if make:
                _make_if_missing(above)
            if above.expect().kind != "folder":
                raise _refused(path, f"leads through {name!r}, which is not a folder")
            folder = opened.enter_context(folder.enter(name))
        yield _Place(path, parts, folder, parts[-1] if parts else ".")


def _names(text: str, path: str) -> list[str]:
    """`text` is `path`, or what a link on its way says."""
    if sys.platform == "win32":
        text = text.replace("\\", "/")
    if text.startswith("/"):
        raise _refused(path, "leads out of the sandbox: paths and links must be relative")
    names = [name for name in text.split("/") if name not in ("", ".")]
    if len(names) > _MAX_NAMES or not all(map(_is_plain, names)):
        raise _refused(path, "is not a usable path")
    return names


def _is_plain(name: str) -> bool:
    if name != ".." and not is_allowed_name(name):
        return False
    try:
        return b"\0" not in os.fsencode(name)
    except UnicodeError:
        return False


def _make_if_missing(place: _Place) -> None:
    if place.entry() is None:
        with suppress(FileExistsError):
            place.folder.make_folder(place.name)


def _permissions_to_write(place: _Place) -> int:
    if place.entry() is None:
        return _NEW_FILE
    place.expect("file")
    return place.folder.permissions(place.name)


def _missing(path: str) -> SidecarError:
    return SidecarError(ErrorKind.FILE_NOT_FOUND, f"the sandbox has no {path!r}")


def _refused(path: str, reason: str) -> SidecarError:
    return SidecarError(ErrorKind.INVALID_PARAMS, f"{path!r} {reason}")
