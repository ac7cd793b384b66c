"""Stored edits as changes of state, and the paths by which they name files."""

import os
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

import attrs

from ..store.file_edits import Endings, Record
from .disk import Disk
from .states import UNKNOWN, State, is_inside

_Side = int | State | None
"""The row of a stored content, or else `UNKNOWN`, or None for an absent file."""


@attrs.define
class Edit:
    """What a tool call did to one path. Its contents are read only when they are asked for."""

    given: str
    """The path as it was recorded."""
    path: str | None
    """Relative to the workspace, or None if the call reached outside."""
    at: int
    _sides: tuple[_Side, _Side]
    _state_of: Callable[[int], State]
    patch: str | None = None
    endings: Endings | None = None
    renamed_from: "Edit | None" = None

    def set_sides(self, before: State | None, after: State | None) -> None:
        self._sides = before, after

    @property
    def makes_or_removes(self) -> bool:
        return None in self._sides

    @property
    def before(self) -> State | None:
        return self._state(self._sides[0])

    @property
    def after(self) -> State | None:
        return self._state(self._sides[1])

    def _state(self, side: _Side) -> State | None:
        return self._state_of(side) if isinstance(side, int) else side


def of_record(
    record: Record, workspace: Path, state_of: Callable[[int], State], base: Path | None = None
) -> list[Edit]:
    """A rename makes two. `state_of` reads a stored content, and relative paths start at `base`."""
    before: _Side = None if record.kind == "create" else record.before or UNKNOWN
    after: _Side = None if record.kind == "delete" else record.after or UNKNOWN
    sides = {record.file_path: (before, after)}
    if record.kind == "rename" and record.original_path not in (None, "", record.file_path):
        moved = after if before == UNKNOWN else before
        # Without the content, taking the new name away would leave the file with none.
        arrival = UNKNOWN if moved == UNKNOWN else None
        sides = {str(record.original_path): (moved, None), record.file_path: (arrival, after)}
    paths = {given: relative_to(workspace, given, base) for given in sides}
    is_within = None not in paths.values()
    *departure, edit = (
        Edit(given, paths[given] if is_within else None, record.at or 0, change, state_of)
        for given, change in sides.items()
    )
    edit.patch, edit.endings = record.patch, record.endings
    edit.renamed_from = departure[0] if departure else None
    return [*departure, edit]


def respell(edits: list[Edit], disk: Disk) -> None:
    """Where case is ignored, a tool may spell a path otherwise than the disk does.

    A name that one of the edits made or removed stays, as that may be a rename of its case alone.
    """
    spelling = cache(disk.spelling)
    exact = {edit.path for edit in edits if edit.makes_or_removes}
    for edit in edits:
        if edit.path:
            folder, slash, name = edit.path.rpartition("/")
            is_exact = edit.path in exact
            edit.path = spelling(folder) + slash + name if is_exact else spelling(edit.path)


def local_path(given: str) -> Path:
    """A stored edit names its file by a path or a file URI."""
    if not given.startswith("file:/"):
        return Path(given)
    _, host, quoted, *_ = urlsplit(given)
    path = os.fsdecode(unquote_to_bytes(os.fsencode(quoted)))
    if sys.platform == "win32":  # VS Code writes a drive as `/c%3A`
        return Path(f"//{host}{path}" if _is_remote(host) else re.sub(r"^/(?=\w:)", "", path))
    return Path(f"//{host}{path}" if _is_remote(host) and host != os.uname().nodename else path)


def _is_remote(host: str) -> bool:
    return host.lower() not in ("", "localhost")


def relative_to(workspace: Path, given: str, base: Path | None = None) -> str | None:
    """None if the file lies outside. Links on the way are resolved, but not the file itself."""
    try:
        path = (base or workspace) / local_path(given)
        os.fsencode(path)
        if path.drive.startswith("\\") and not workspace.drive.startswith("\\"):
            return None  # to resolve it would be to call on another machine
        relative = (Path(os.path.realpath(path.parent)) / path.name).relative_to(workspace)
    except ValueError:
        return None
    return relative.as_posix() if is_inside(relative.as_posix()) else None
