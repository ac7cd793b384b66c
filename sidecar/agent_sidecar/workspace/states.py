"""What a file is at some moment, named as git would name it, wherever its bytes are kept."""

import hashlib
import stat
import sys
from collections.abc import Iterable
from pathlib import PurePath
from typing import NamedTuple

FILE, EXECUTABLE, LINK, FOLDER = 0o100644, 0o100755, 0o120000, 0o040000
# A longer file is never captured, and never overwritten.
MAX_FILE_BYTES = 64 * 1024 * 1024


class State(NamedTuple):
    """What is at one path. None stands for an absent file."""

    id: str
    """Its git blob id. Empty where no one recorded the content."""
    mode: int | None = None
    """As git knows it. Unknown for a stored edit."""
    bits: int | None = None
    """Its permissions, where a checkpoint recorded them."""


UNKNOWN = State("")


def folder_state(bits: int | None) -> State:
    return State("folder", FOLDER, bits)


def is_folder(state: State | None) -> bool:
    return state is not None and state.mode == FOLDER


def as_file(state: State | None) -> State | None:
    """Where a folder is, no file is."""
    return None if is_folder(state) else state


def kind_of(mode: int) -> int:
    """Git's mode for what `stat` gives."""
    if stat.S_ISREG(mode):
        return EXECUTABLE if mode & 0o100 else FILE
    return stat.S_IFMT(mode)


def bits_of(mode: int) -> int | None:
    """The permissions that are recorded and put back: none that raises a program's rights."""
    if sys.platform == "win32" or stat.S_ISLNK(mode):
        return None
    return mode & (0o3777 if stat.S_ISDIR(mode) else 0o777)


def blob_id(data: bytes, algorithm: str) -> str:
    digest = hashlib.new(algorithm, b"blob %d\0" % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


def same(one: State | None, other: State | None) -> bool:
    """Whether git would see no difference. Permissions beyond the executable bit do not count."""
    if one is None or other is None:
        return one is other
    return one.id == other.id != "" and (one.mode == other.mode or None in (one.mode, other.mode))


def have_other_bits(one: State | None, other: State | None) -> bool:
    """Whether both are known to have permissions, and these differ."""
    if one is None or other is None or None in (one.bits, other.bits):
        return False
    return one.bits != other.bits


def is_inside(path: str) -> bool:
    """Whether a relative path stays in the workspace, and out of any repository's own files."""
    parsed = PurePath(path)
    parts = {part.lower() for part in parsed.parts}
    return bool(parts) and not parsed.anchor and "\0" not in path and not parts & {"..", ".git"}


def parents_of(path: str) -> list[str]:
    """The outermost first."""
    parts = path.split("/")
    return ["/".join(parts[:count]) for count in range(1, len(parts))]


def folders_of(paths: Iterable[str]) -> set[str]:
    """The folders that lead to any of the paths, with the empty name for the top one."""
    folders: set[str] = set()
    while paths := {path.rpartition("/")[0] for path in paths} - folders:
        folders |= paths
    return folders
