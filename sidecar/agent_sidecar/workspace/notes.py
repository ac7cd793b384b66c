"""What a checkpoint knows beyond its tree, and how that is kept in its commit's message."""

import json
import os
import stat

import attrs

from agent_sidecar_protocol import ErrorKind, SidecarError

from .states import EXECUTABLE, FILE, FOLDER, bits_of

KINDS = (FILE, EXECUTABLE, FOLDER)


@attrs.frozen
class Notes:
    """What a checkpoint knows beyond its git tree.

    Paths are relative to the workspace. A checkpoint of the first form has only `ignored`.
    """

    ignored: list[str] = attrs.Factory(list)
    """What was there but ignored. A folder stands for all that is in it."""
    withheld: list[str] = attrs.Factory(list)
    """The files that were kept out of the user's repository, as more people can read that,
    and those whose content has been erased."""
    stamps: dict[str, str] = attrs.Factory(dict)
    """For each ignored or withheld path, a `stamp` that differs once it has changed."""
    usual_bits: list[int] = attrs.Factory(list)
    """The commonest permissions of each of `KINDS`. Empty if none were recorded."""
    bits: dict[str, int] = attrs.Factory(dict)
    """The permissions of whatever has others than the usual ones."""
    empty: list[str] = attrs.Factory(list)
    """The folders that the tree lacks, since it has no file in them."""
    top_bits: int | None = None
    """The permissions of the workspace itself."""
    has_git: bool | None = None
    """Whether the workspace had a `.git`, which no checkpoint holds."""

    def bits_at(self, path: str, kind: int) -> int | None:
        if kind not in KINDS or len(self.usual_bits) != len(KINDS):
            return None
        return bits_of(kind & ~0o777 | self.bits.get(path, self.usual_bits[KINDS.index(kind)]))

    def file_bits(self, path: str) -> int | None:
        """The permissions of a file there, also if it is ignored."""
        if path in self.stamps:
            return int(self.stamps[path].rpartition(" ")[2], 8)
        return self.bits_at(path, FILE)


def stamp(status: os.stat_result) -> str:
    """It stays the same through a rename, so it also tells where a file has gone."""
    size = "folder" if stat.S_ISDIR(status.st_mode) else status.st_size
    return f"{size} {status.st_mtime_ns} {stat.S_IMODE(status.st_mode):o}"


def is_of_folder(stamp: str) -> bool:
    return stamp.startswith("folder")


def message(notes: Notes) -> bytes:
    """No two messages are alike, so that a ref's value tells whose it is."""
    fields = attrs.asdict(notes, recurse=False)
    for name, key in (("usual_bits", "usualBits"), ("top_bits", "topBits"), ("has_git", "hasGit")):
        fields[key] = fields.pop(name)
    ignored = json.dumps(fields.pop("ignored"))
    return f"Checkpoint {os.urandom(8).hex()}\n\n{json.dumps(fields)}\n{ignored}\n".encode()


def read(commit: bytes) -> Notes:
    from agent_sidecar_protocol.converter import from_wire  # a hook only writes, and is waited for

    try:
        *_, fields, ignored = commit.splitlines()
        return from_wire({**json.loads(fields or b"{}"), "ignored": json.loads(ignored)}, Notes)
    except (ValueError, TypeError, RecursionError, SidecarError):
        raise SidecarError(ErrorKind.CORRUPT, "a checkpoint's message cannot be read") from None
