"""What is to become of each path in a folder, with the changes to folders that follow from it.

A rewind, an undo and a checkout each fill a plan, and `replacing` carries it out.
"""

import hashlib
import stat
from collections.abc import Callable, Container, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from agent_sidecar_protocol import ErrorKind, SidecarError

from .disk import Disk, DiskEntry, as_kept, is_open, usual_bits
from .states import FOLDER, folders_of, parents_of


class Change(NamedTuple):
    """One path that is to change.

    `before` and `after` are modes, and 0 stands for nothing there.
    """

    before: int
    after: int
    content: Callable[[], bytes] = bytes
    digest: bytes = hashlib.sha256().digest()
    """Of the data that is there now."""


class Plan:
    def __init__(self, root: Path) -> None:
        self.disk = Disk(root)
        self.changes: dict[str, Change] = {}
        self.blocked: set[str] = set()
        """The paths that stay as they are, because something is in their way."""
        self.forbidden: set[str] = set()
        """Those of `blocked` whose folder we have no right to change."""
        self.opened: set[str] = set()
        """The read-only folders among `changes` that are there only to be made writable a while."""

    def put(
        self, path: str, present: DiskEntry | None, mode: int, content: Callable[[], bytes] = bytes
    ) -> None:
        """Replace what is `present`. A mode of 0 removes it, but a folder only if it gets empty."""
        before, data = present or (0, b"")
        self.changes[path] = Change(before, as_kept(mode), content, hashlib.sha256(data).digest())

    def complete(
        self,
        prune_above: Iterable[str] = (),
        bits: Mapping[str, int] = {},
        keep: Container[str] = (),
    ) -> None:
        """Drop what cannot be done, and add the folders that must be made, removed or opened.

        The folders above the paths in `prune_above` go if they get empty, but for those to `keep`.
        `bits` has permissions for folders that must be made.
        """
        for path in list(self.changes):
            if not self.disk.may_change(self._holder(path)):
                self._block(path)
                self.forbidden.add(path)
        for path, change in list(self.changes.items()):
            if stat.S_ISDIR(change.before) and change.after and not stat.S_ISDIR(change.after):
                self._clear_folder(path)
        for folder in folders_of(self.changes.keys() & prune_above) - {""}:
            mode = self.disk.mode(folder)
            if stat.S_ISDIR(mode) and folder not in self.changes and folder not in keep:
                self.changes[folder] = Change(mode, 0)
        for path in sorted(self.changes):
            if path in self.changes and self.changes[path].after:
                self._make_parents(path, bits)
        for path in sorted(self.changes, reverse=True):
            change = self.changes[path]
            if stat.S_ISDIR(change.before) and not change.after and not self._gets_empty(path):
                del self.changes[path]
        self._block_taken_names()
        for folder in {path.rpartition("/")[0] for path in self.changes} - self.changes.keys():
            if not is_open(mode := self.disk.mode(folder)):
                self.changes[folder] = Change(mode, mode)
                self.opened.add(folder)

    def sides(self, path: str) -> tuple[DiskEntry | None, DiskEntry | None]:
        """What is there, and what is to be. Raises if the first has changed since the plan."""
        change, present = self.changes[path], self.disk.read(path)
        mode, data = present or (0, b"")
        if (mode, hashlib.sha256(data).digest()) != (change.before, change.digest):
            raise changed_meanwhile(path)
        return present, DiskEntry(change.after, change.content()) if change.after else None

    def _holder(self, path: str) -> str:
        """The nearest folder above a path that exists now."""
        above = reversed(parents_of(path))
        return next((folder for folder in above if stat.S_ISDIR(self.disk.mode(folder))), "")

    def _block(self, path: str) -> None:
        del self.changes[path]
        self.blocked.add(path)

    def _clear_folder(self, path: str) -> None:
        """Make way for a file. That takes the folders inside, but no file that is to stay."""
        folders = [path]
        for folder in folders:  # grows as it is walked
            if (inside := self.disk.inside(folder)) is None:
                return self._block(path)
            for inner in inside:
                if stat.S_ISDIR(self.disk.mode(inner)):
                    folders.append(inner)
                elif not self._goes(inner):
                    return self._block(path)
        for folder in folders[1:]:
            self.changes[folder] = Change(self.disk.mode(folder), 0)
        return None

    def _make_parents(self, path: str, bits: Mapping[str, int]) -> None:
        needed = {}
        for parent in parents_of(path):
            change, mode = self.changes.get(parent), self.disk.mode(parent)
            if stat.S_ISDIR(change.after if change else mode):
                continue
            if change.after if change else mode:
                return self._block(path)
            if not stat.S_ISDIR(mode):  # a folder that was to go stays, since it is not empty
                made = as_kept(FOLDER | bits.get(parent, usual_bits(FOLDER)))
                needed[parent] = (change or Change(0, 0))._replace(after=made)
            else:
                del self.changes[parent]
        self.changes |= needed
        return None

    def _block_taken_names(self) -> None:
        """Where case is ignored, what stays under another spelling has a new file's name."""
        new = [path for path, change in self.changes.items() if not change.before]
        twins = {path: self.disk.spelling(path) for path in new}
        taken = {
            path
            for path, twin in twins.items()
            if twin != path and self.disk.mode(twin) and not self._goes(twin)
        }
        holders = folders_of(new)
        for path in (path for path in new if not taken.isdisjoint([path, *parents_of(path)])):
            del self.changes[path]
            if path not in holders:
                self.blocked.add(path)

    def _gets_empty(self, folder: str) -> bool:
        inside = self.disk.inside(folder)
        is_removable = self.disk.may_change(folder.rpartition("/")[0])
        return is_removable and inside is not None and all(map(self._goes, inside))

    def _goes(self, path: str) -> bool:
        return path in self.changes and not self.changes[path].after


def changed_meanwhile(path: str) -> SidecarError:
    message = f"{path} changed while files were being put back, so nothing was changed"
    return SidecarError(ErrorKind.CONFLICT, message)


class MissingWorkspace(SidecarError):
    def __init__(self, workspace: Path) -> None:
        super().__init__(ErrorKind.IO_ERROR, f"the workspace {workspace} is not there")
