"""A scratch folder of files named by their SHA-256. Everything passes through it in pieces."""

import hashlib
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..support import files
from ..support.task import Task
from ..workspace.states import folders_of
from .manifest import Blob, Tree

_PIECE_BYTES = 1024 * 1024


class Blobs:
    def __init__(self, folder: Path, task: Task) -> None:
        files.make_folder(folder, durable=False)
        self._folder, self.task = folder, task
        self._message, self._start, self._share, self._total, self._done = "", 0.0, 0.0, 1, 0

    def begin(self, message: str, start: float, end: float, total_bytes: int) -> None:
        """From now on, the bytes that pass move the progress from `start` to `end`."""
        self._message, self._start, self._share = message, start, end - start
        self._total, self._done = max(total_bytes, 1), 0
        self.task.step(message, start)

    def path(self, blob: Blob) -> Path:
        return self._folder / blob.sha256

    def add(self, stream: BinaryIO, limit: float = math.inf) -> Blob:
        draft = self._folder / "draft"
        with draft.open("wb") as copy:
            blob = self.pour(stream, copy, limit)
        draft.replace(self.path(blob))
        return blob

    def add_file(self, path: Path) -> Blob:
        with path.open("rb") as stream:
            return self.add(stream)

    def pour(self, source: BinaryIO, target: BinaryIO, limit: float = math.inf) -> Blob:
        digest, size = hashlib.sha256(), 0
        while piece := source.read(int(min(_PIECE_BYTES, limit - size))):
            digest.update(piece)
            target.write(piece)
            size += len(piece)
            self._done += len(piece)
            self.task.step(
                self._message, self._start + self._share * min(self._done / self._total, 1)
            )
        return Blob(digest.hexdigest(), size)

    def place(self, blob: Blob, target: Path, mode: int = 0o600) -> None:
        files.create_file(target)
        with self.path(blob).open("rb") as source, target.open("wb") as copy:
            self.pour(source, copy)
        target.chmod(mode & 0o777 | 0o400)

    def place_tree(self, tree: Tree, root: Path) -> None:
        """Links are made after all else, so that nothing is written through one."""
        root.mkdir(tree.modes.get("", 0o777) & 0o777 | 0o700, parents=True, exist_ok=True)
        leaves = [leaf.path for leaf in tree.leaves]
        for folder in sorted({*tree.directories, *folders_of([*tree.directories, *leaves])} - {""}):
            with _new_path(root, folder) as path:
                path.mkdir()
        for file in tree.files:
            with _new_path(root, file.path) as path:
                self.place(file.blob, path, tree.bits_for(file))
        for link in tree.links:
            with _new_path(root, link.path) as path:
                os.symlink(link.target, path)
        for name in tree.modes.keys() & tree.directories:
            (root / name).chmod(tree.modes[name] & 0o3777 | 0o500)


@contextmanager
def _new_path(root: Path, path: str) -> Iterator[Path]:
    """Another system may have names that this one cannot hold, or cannot tell apart."""
    if not files.is_allowed_name(path.rpartition("/")[2]):
        raise _cannot_hold(path, "this system allows no such name")
    try:
        yield root / path
    except FileExistsError:
        cause = "its name is taken here by one that differs only in letter case or Unicode form"
        raise _cannot_hold(path, cause) from None


def _cannot_hold(path: str, cause: str) -> SidecarError:
    return SidecarError(ErrorKind.NOT_SUPPORTED, f"the snapshot has {path!r}, but {cause}")
