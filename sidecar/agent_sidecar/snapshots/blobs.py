"""A scratch folder of files named by their SHA-256. Everything passes through it in pieces."""

import hashlib
import math
import os
from pathlib import Path
from typing import BinaryIO

from ..support import files
from ..support.task import Task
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
        holders = (one.path.rpartition("/")[0] for one in tree.leaves)
        for folder in {*tree.directories, *holders}:
            (root / folder).mkdir(parents=True, exist_ok=True)
        for file in tree.files:
            self.place(file.blob, root / file.path, tree.bits_for(file))
        for link in tree.links:
            os.symlink(link.target, root / link.path)
        for name in tree.modes.keys() & tree.directories:
            (root / name).chmod(tree.modes[name] & 0o3777 | 0o500)
