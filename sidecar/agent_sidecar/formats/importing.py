"""Importing a file or a folder: each file goes to the first format that knows it."""

import os
from pathlib import Path
from typing import NamedTuple

from agent_sidecar_protocol import ErrorKind, Imported, SidecarError

from ..sessions import trash
from ..sessions.storage import Storage
from ..store.failures import as_sidecar_errors
from ..support.task import Task
from . import sources
from .format import Facts, Import
from .registry import FORMATS

# These would fail every later file too.
_FATAL = (ErrorKind.CANCELLED, ErrorKind.DISK_FULL)
_NO_TRANSCRIPT = "it does not begin like a transcript, which has one JSON object to a line"


def import_path(storage: Storage, task: Task, path: Path) -> Imported:
    run = _Run(storage)
    if os.path.isdir(path):
        run.deleted = trash.folder_names(storage.data_dir)
        found = sources.files_in(storage, path, lambda error: run.refuse(error.filename, error))
        files = sorted(
            filter(_has_content, found), key=lambda file: file.name.startswith("agent-")
        )  # parents first
        for index, file in enumerate(files):
            run.attempt(_Share(task, index, len(files)), file, {})
    elif os.path.isfile(path):
        run.take(task, path, {})
    else:
        raise SidecarError(ErrorKind.INVALID_PARAMS, f"there is no file or folder at {path}")
    return Imported(
        sessions=list(dict.fromkeys(run.sessions)),
        warnings=run.warnings,
        added_events=run.added_events,
        refused=run.refused,
    )


def _has_content(file: Path) -> bool:
    """Tools leave empty transcripts behind. One that has vanished is for `attempt` to report."""
    return not file.exists() or file.stat().st_size > 0


class _Share(NamedTuple):
    """One file's part of the progress."""

    task: Task
    place: int
    of: int

    def step(self, message: str, fraction: float) -> None:
        self.task.step(message, (self.place + fraction) / self.of)


class _Run:
    def __init__(self, storage: Storage) -> None:
        self.sessions: list[str] = []
        self.warnings: list[str] = []
        self.refused: list[str] = []
        self.added_events = 0
        self.deleted: set[str] = set()
        """A sweep of a folder does not bring these back."""
        self._storage = storage
        self._seen: set[Path] = set()

    def attempt(self, task: Task, path: Path, subagents: dict[str, Facts]) -> None:
        if path in self._seen:
            return
        try:
            with as_sidecar_errors():
                self.take(task, path, subagents)
        except SidecarError as error:
            if error.kind in _FATAL:
                raise
            self.refuse(str(path), error)

    def refuse(self, path: str, error: Exception) -> None:
        self.refused.append(path)
        self.warnings.append(str(error) if path in str(error) else f"{path}: {error}")

    def take(self, task: Task, path: Path, subagents: dict[str, Facts]) -> None:
        """`subagents` is what a parent's transcript said of those that this file may hold."""
        self._seen.add(path)
        task.step(path.name, 0)
        file = Import(self._storage, task, path, subagents, self.deleted)
        readers = (one.read for one in FORMATS.values() if one.recognizes and one.recognizes(file))
        if (read := next(readers, None)) is None:
            why = _NO_TRANSCRIPT if path.stat().st_size else "it is empty"
            raise SidecarError(ErrorKind.FOREIGN_FORMAT, f"{path} is of no known format: {why}")
        try:
            read(file)
        finally:
            self.sessions += file.sessions
            self.warnings += file.warnings
            self.added_events += file.added_events
        for other in filter(os.path.isfile, file.next_files):
            self.attempt(task, other, file.next_files[other])
