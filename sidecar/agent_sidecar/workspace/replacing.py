"""The one way in which the user's files are put back: whole, or else rolled back.

Both sides of every change are first saved in a file of ours. `apply` then writes all that is new
under temporary names, which is where a full disk shows, and only then renames. What it replaces
stays under a temporary name too, so that `roll_back` needs no room. Once the caller has committed,
`finish` removes those. Another process can repeat either of the last two after a kill.
"""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ..store import contents, session_file, undo_file
from ..store.database import Database
from ..store.undo_file import About
from ..support import files
from .disk import Disk, DiskEntry
from .plan import MissingWorkspace, Plan, changed_meanwhile
from .states import is_inside, parents_of

_Side = tuple[int, int] | None


class _Move(NamedTuple):
    number: int
    path: str
    before: _Side
    after: _Side

    @property
    def is_staying_folder(self) -> bool:
        return _is_folder(self.before) and _is_folder(self.after)

    @property
    def is_in_place(self) -> bool:
        """Whether one rename does it, as where a file replaces a file."""
        sides = self.before, self.after
        return all(sides) and not any(map(_is_folder, sides))


def save(path: Path, about: About, plan: Plan | None) -> None:
    """Write a plan to a new file."""
    with undo_file.draft(path, about, None) as saved:
        add_plan(saved, plan)


def add_plan(saved: Database, plan: Plan | None) -> None:
    if plan:
        for name in plan.changes:
            undo_file.add_file(saved, name, *plan.sides(name))


def apply(path: Path) -> None:
    """After a failure the caller must roll back."""
    with _opened(path) as replacement:
        replacement.apply()


def roll_back(path: Path) -> bool:
    """Returns whether all is as it was. What someone has changed since is left as it is."""
    with _opened(path) as replacement:
        return replacement.roll_back()


def finish(path: Path) -> None:
    with _opened(path) as replacement:
        replacement.finish()


def load(saved: Database, side: _Side) -> DiskEntry | None:
    return side and DiskEntry(side[0], contents.read(saved, side[1]))


@contextmanager
def _opened(path: Path) -> Iterator["_Replacement"]:
    with session_file.read_without_room(path) as saved:
        yield _Replacement(saved, path.stem)


class _Replacement:
    def __init__(self, saved: Database, token: str) -> None:
        self._saved, self._token = saved, token
        self._disk = Disk(Path(undo_file.about(saved).workspace or ""))
        # Sorted by path, so each folder comes before what is in it.
        rows = (row for row in undo_file.files(saved) if not row.path or is_inside(row.path))
        self._all = [_Move(number, *row) for number, row in enumerate(rows)]
        self._moves = [move for move in self._all if not move.is_staying_folder]
        self._moving = {move.path for move in self._moves}
        if self._all and not self._disk.root.is_dir():
            raise MissingWorkspace(self._disk.root)

    def apply(self) -> None:
        self._open_folders()
        for move in self._moves:
            if move.after:
                self._write(self._temporary(move, "new"), move.after, move.path)
        for move in reversed(self._moves):
            if move.before and not move.is_in_place:
                self._expect(move.path, move.before)
                if _is_folder(move.before) and self._disk.inside(move.path):
                    raise changed_meanwhile(move.path)
                os.rename(self._disk.root / move.path, self._temporary(move, "old"))
        for move in self._moves:
            if move.after:
                self._bring_in(move)
        self._close_folders(forward=True)

    def roll_back(self) -> bool:
        self._open_folders()
        self._remove_temporaries("new")  # first, for the room that they take
        is_whole = True
        for move in reversed(self._moves):
            if move.after and not move.is_in_place and self._holds(move.path, move.after):
                if not _is_folder(move.after):
                    files.remove_file(self._disk.root / move.path)
                elif self._disk.inside(move.path) == []:
                    (self._disk.root / move.path).rmdir()
        for move in self._moves:
            is_aside = os.path.lexists(self._temporary(move, "old"))
            if move.before and (is_aside or not self._holds(move.path, move.before)):
                is_whole &= self._bring_back(move, move.before)
        self._remove_temporaries()
        self._close_folders(forward=False)
        return is_whole

    def finish(self) -> None:
        self._open_folders()
        self._remove_temporaries()
        self._close_folders(forward=True)

    def _bring_in(self, move: _Move) -> None:
        target = self._disk.root / move.path
        self._expect(move.path, move.before if move.is_in_place else None)
        if move.is_in_place:
            _set_aside(target, self._temporary(move, "old"))
        elif os.path.lexists(target) or not self._is_reachable(move.path):
            raise changed_meanwhile(move.path)  # perhaps the same name in another letter case
        os.replace(self._temporary(move, "new"), target)

    def _bring_back(self, move: _Move, before: tuple[int, int]) -> bool:
        """Returns whether it is back. Without its old copy, it is written from the saved state."""
        target, old = self._disk.root / move.path, self._temporary(move, "old")
        if self._disk.obstacle(move.path):
            return False
        if os.path.lexists(target):
            if not (move.is_in_place and self._holds(move.path, move.after)):
                return self._holds(move.path, before)
        elif move.is_in_place and not os.path.lexists(old):
            return False  # someone has deleted it
        for parent in parents_of(move.path):  # a state of the first form lists no folders
            if not self._disk.mode(parent):
                (self._disk.root / parent).mkdir()
            elif not stat.S_ISDIR(self._disk.mode(parent)):
                return False
        if not os.path.lexists(old):
            self._write(draft := self._temporary(move, "new"), before, move.path)
            old = draft
        files.replace(old, target)
        return True

    def _write(self, draft: Path, side: tuple[int, int], like: str) -> None:
        """Make a file, link or folder. It gets the owner and attributes of the file at `like`."""
        mode, data = side[0], contents.read(self._saved, side[1])
        if stat.S_ISDIR(mode):
            draft.mkdir(0o700)
            draft.chmod(stat.S_IMODE(mode) | 0o700)
        elif stat.S_ISLNK(mode):
            os.symlink(os.fsdecode(data), draft)
        else:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(data)
                file.flush()
                if stat.S_ISREG(self._disk.mode(like)):
                    _copy_attributes(self._disk.root / like, draft)
                draft.chmod(stat.S_IMODE(mode))
                files.sync_descriptor(file.fileno())

    def _holds(self, path: str, side: _Side) -> bool:
        """Permissions do not count: some file systems keep none, and a folder's differ a while."""
        if self._disk.obstacle(path):
            return False
        sides = self._disk.read(path), load(self._saved, side)
        present, wanted = (one and (stat.S_IFMT(one.mode), one.data) for one in sides)
        return present == wanted

    def _expect(self, path: str, side: _Side) -> None:
        if not self._holds(path, side):
            raise changed_meanwhile(path)

    def _is_reachable(self, path: str) -> bool:
        return stat.S_ISDIR(self._disk.mode(path.rpartition("/")[0]))

    def _temporary(self, move: _Move, side: str) -> Path:
        name = files.draft_name(f"{self._token}-{move.number}-{side}")
        return self._disk.root / self._anchor(move.path) / name

    def _anchor(self, path: str) -> str:
        """The nearest folder above a path that is there both before and after."""
        return next((up for up in reversed(parents_of(path)) if up not in self._moving), "")

    def _anchors(self) -> Iterator[Path]:
        for folder in {self._anchor(move.path) for move in self._moves}:
            if not self._disk.obstacle(folder) and stat.S_ISDIR(self._disk.mode(folder)):
                yield self._disk.root / folder

    def _remove_temporaries(self, side: str = "") -> None:
        start, end = f"{files.DRAFT_PREFIX}{self._token}", f"{side}.tmp"
        for folder in self._anchors():
            for name in os.listdir(folder):
                if name.startswith(start) and name.endswith(end):
                    is_folder = stat.S_ISDIR((folder / name).lstat().st_mode)
                    (os.rmdir if is_folder else files.remove_file)(folder / name)

    def _folders(self, moves: list[_Move]) -> Iterator[tuple[_Move, int, int]]:
        """Each folder that is there as we found or made it, its mode, and its mode to work in."""
        for move in moves:
            modes = [side[0] for side in (move.before, move.after) if side and _is_folder(side)]
            if modes and not self._disk.obstacle(move.path):
                working = modes[0] & modes[-1] | 0o700
                if (mode := self._disk.mode(move.path)) in (*modes, working):
                    yield move, mode, working

    def _open_folders(self) -> None:
        for move, mode, working in self._folders(self._all):
            if mode != working:
                (self._disk.root / move.path).chmod(stat.S_IMODE(working))

    def _close_folders(self, *, forward: bool) -> None:
        """Flush the new names, and give each folder its lasting permissions."""
        self._disk = Disk(self._disk.root)  # the one before remembers the old names
        for folder in self._anchors():
            files.sync(folder)
        for move, mode, _ in self._folders(self._all[::-1]):
            side = move.after if forward else move.before
            wanted = side[0] if side and _is_folder(side) else mode
            _sync_with_mode(self._disk.root / move.path, None if wanted == mode else wanted)


def _is_folder(side: _Side) -> bool:
    return side is not None and stat.S_ISDIR(side[0])


def _set_aside(file: Path, old: Path) -> None:
    """If it can be done by a second name, the file is never missing from its place."""
    if not files.is_guarded(file):  # both names would lose the guard
        with suppress(OSError, NotImplementedError):
            os.link(file, old, follow_symlinks=False)
            return
    os.rename(file, old)


def _copy_attributes(source: Path, target: Path) -> None:
    """As far as we may. Without its group and access list, a file could be open to other people."""
    if sys.platform != "win32":
        status = source.lstat()
        for owner in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(target, *owner)
    if sys.platform == "linux":
        with suppress(OSError):
            for name in os.listxattr(source):
                with suppress(PermissionError):
                    os.setxattr(target, name, os.getxattr(source, name))


def _sync_with_mode(folder: Path, mode: int | None) -> None:
    """Through one descriptor, since the new mode may not let the folder be opened."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY | os.O_NOFOLLOW)
        try:
            if mode is not None:
                os.fchmod(descriptor, stat.S_IMODE(mode))
            files.sync_descriptor(descriptor)
        finally:
            os.close(descriptor)
