"""Working out the bytes of edits that were recorded only in part, from the files as they are now.

Each path's edits are taken back one by one, the newest first. A patch that fits gives both sides
of its edit, and contents that were recorded with LF take the line endings that the file has.
"""

import stat
from collections.abc import Sequence

from .disk import Disk
from .edits import Edit
from .hunks import Patch, has_crlf
from .objects import Objects
from .states import UNKNOWN, State


def complete(edits: Sequence[Edit], disk: Disk, objects: Objects) -> None:
    """Fill in what can be known of `edits`, which are in order and go on to the last one made."""
    partial = [edit for edit in edits if edit.patch or edit.endings]
    paths = {one.path for edit in partial for one in (edit, edit.renamed_from) if one and one.path}
    later = {path: _present(disk, objects, path) for path in paths}
    for edit in reversed(edits):
        if edit.path in later:
            data = _bytes(objects, later[edit.path])
            if edit.patch and UNKNOWN in (edit.before, edit.after):
                _from_patch(edit, Patch.parse(edit.patch), data, objects)
            elif edit.endings == "kept" and data and has_crlf(data):
                sides = (_with_crlf(objects, side) for side in (edit.before, edit.after))
                edit.set_sides(*sides)
            later[edit.path] = edit.before


def _from_patch(edit: Edit, patch: Patch, data: bytes | None, objects: Objects) -> None:
    after = _bytes(objects, edit.after) if edit.after != UNKNOWN else data
    before = None if after is None else patch.reversed().apply(after)
    if before is None and data is not None and edit.after == UNKNOWN and not edit.renamed_from:
        before, after = data, patch.apply(data)  # it has been taken back already
    if before is None or after is None:
        return
    if edit.renamed_from:
        edit.renamed_from.set_sides(objects.keep(before), None)
    edit.set_sides(None if edit.renamed_from else objects.keep(before), objects.keep(after))


def _present(disk: Disk, objects: Objects, path: str) -> State | None:
    entry = None if disk.obstacle(path) else disk.read(path)
    return objects.keep(entry[1]) if entry and stat.S_ISREG(entry.mode) else None


def _bytes(objects: Objects, state: State | None) -> bytes | None:
    return None if state is None or state == UNKNOWN else objects.read(state)


def _with_crlf(objects: Objects, state: State | None) -> State | None:
    data = _bytes(objects, state)
    return state if data is None or b"\r" in data else objects.keep(data.replace(b"\n", b"\r\n"))
