"""Line counts, renames and a unified patch for some changed files, from git."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from ..support import git
from .objects import Change, Objects
from .states import FILE


class Counted(NamedTuple):
    path: str
    original_path: str | None
    added: int | None
    removed: int | None


class Comparison:
    def __init__(self, objects: Objects, changes: Mapping[str, Change], prefix: str) -> None:
        self._objects, self._prefix = objects, prefix
        stored = {s for sides in changes.values() for s in sides if s and objects.is_lent(s)}
        for state in stored:
            (objects.scratch / state.id).write_bytes(objects.read(state))
        if stored:
            names = "".join(f"{state.id}\n" for state in stored).encode()
            objects.git("hash-object", "-w", "--no-filters", "--stdin-paths", data=names)
        self._trees = [self._tree(changes, side) for side in (0, 1)]

    def counts(self) -> list[Counted]:
        fields = iter(git.fields(self._diff("--numstat", "-z")))
        found = []
        for row in fields:
            added, removed, path = row.split("\t", 2)
            original = None
            if not path:
                original, path = next(fields).removeprefix(self._prefix), next(fields)
            lines = (None, None) if added == "-" else (int(added), int(removed))
            found.append(Counted(path.removeprefix(self._prefix), original, *lines))
        return found

    def patch(self) -> str:
        """JSON carries only Unicode, so text in another encoding is given as a binary patch."""
        parts = self._patches()
        if not all(map(_is_utf8, parts)):
            (self._objects.git_dir / "info").mkdir(exist_ok=True)
            (self._objects.git_dir / "info" / "attributes").write_text("* -diff\n")
            binaries = self._patches()
            if _headings(binaries) == _headings(parts):
                pairs = zip(parts, binaries, strict=True)
                parts = [text if _is_utf8(text) else binary for text, binary in pairs]
            else:  # git found other renames, since it overlooks line endings only in text
                parts = binaries
        return b"".join(parts).decode(errors="replace")

    def _patches(self) -> list[bytes]:
        return re.split(rb"(?m)^(?=diff --git )", self._diff("--patch", "--binary"))

    def _diff(self, *options: str) -> bytes:
        return self._objects.git("diff-tree", "-r", "--find-renames", *options, *self._trees)

    def _tree(self, changes: Mapping[str, Change], side: int) -> str:
        entries = []
        for path, sides in changes.items():
            if state := sides[side]:
                other = sides[1 - side]
                mode = state.mode or (other and other.mode) or FILE
                entries.append(os.fsencode(f"{mode:o} {state.id}\t{self._prefix}{path}\0"))
        (self._objects.git_dir / "index").unlink(missing_ok=True)
        self._objects.git("update-index", "-z", "--index-info", data=b"".join(entries))
        return self._objects.git("write-tree").decode().strip()


def _headings(parts: list[bytes]) -> list[bytes]:
    return [part.partition(b"\n")[0] for part in parts]


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True
