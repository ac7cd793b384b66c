"""The part of an import that opens files: one that was named, or many that have changed."""

import os
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agent_sidecar_protocol import SidecarError, disk_name

from ..sessions import trash
from ..sessions.storage import Storage
from ..store.failures import as_sidecar_errors
from ..support import files
from ..support.task import Task
from . import homes, one_file, workers
from .format import Import
from .outcome import Outcome
from .registry import FORMATS
from .transcripts import relatives

_WORTH_WORKERS_BYTES = 4 * 1024 * 1024


def named_file(storage: Storage, task: Task, path: Path, done: Outcome) -> None:
    """Naming a file asks for its session even if that was deleted, unless it holds them all."""
    unwanted = _deleted(storage) if homes.is_opencode_database(str(path.absolute())) else ()
    _with_its_subagents(one_file.take(storage, task, path, unwanted), done, ())
    for session in done.sessions:
        (storage.data_dir.not_to_import / disk_name(session)).unlink(missing_ok=True)


def one_session(storage: Storage, task: Task, path: Path, session: str) -> Outcome:
    done, unwanted = Outcome(), _deleted(storage)
    _with_its_subagents(one_file.take(storage, task, path, unwanted, session), done, unwanted)
    return done


def _with_its_subagents(file: Import, done: Outcome, unwanted: Container[str]) -> None:
    done.add(file)
    for other in filter(os.path.isfile, dict.fromkeys(file.next_files)):
        done.add(one_file.attempt(file.storage, file.task, other, unwanted))
    link_orphans(file.storage, done)


def many_files(storage: Storage, task: Task, sizes: dict[Path, int]) -> dict[Path, Outcome]:
    data_dir, paths = storage.data_dir, list(sizes)
    unwanted = _deleted(storage)
    if sum(sizes.values()) >= _WORTH_WORKERS_BYTES and len(paths) > 1:
        outcomes = workers.attempt_all(data_dir.root, task, paths, unwanted)
    else:
        outcomes = [
            one_file.attempt(storage, _Share(task, index, len(paths)), path, unwanted)
            for index, path in enumerate(paths)
        ]
    return dict(zip(paths, outcomes, strict=True))


def _deleted(storage: Storage) -> set[str]:
    data_dir = storage.data_dir
    return trash.folder_names(data_dir) | set(files.names_in(data_dir.not_to_import))


def link_orphans(storage: Storage, done: Outcome) -> None:
    for session in done.orphans:
        with suppress(SidecarError), as_sidecar_errors():  # it has been deleted meanwhile
            relatives.link(storage, session)


def repair(storage: Storage, task: Task, sessions: list[str], done: Outcome) -> None:
    """For sessions that older readers imported, and whose sources were not found."""
    for index, session in enumerate(sessions):
        task.step(f"repairing {session}", index / len(sessions))
        if (format := FORMATS.get(session.rpartition(".")[2])) and format.repair:
            try:
                with as_sidecar_errors():
                    done.added_events += format.repair(storage, session)
            except SidecarError as error:
                done.warnings.append(f"{session} could not be repaired: {error}")


class _Share(NamedTuple):
    """One file's part of the progress."""

    task: Task
    place: int
    of: int

    def step(self, message: str, fraction: float) -> None:
        self.task.step(message, (self.place + fraction) / self.of)
