"""Importing a file, a folder, or every source on this machine."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from agent_sidecar_protocol import ErrorKind, Imported, SidecarError, disk_name

from ..sessions import cataloguing, trash
from ..sessions.storage import Storage
from ..store import catalogue
from ..store.failures import as_sidecar_errors
from ..support import files
from ..support.task import Task
from ..support.wording import count
from . import one_file, sources, workers
from .format import READERS_VERSION, Outcome, source_name
from .registry import FORMATS
from .transcripts import relatives
from .transcripts.inline import INLINE

_WORTH_WORKERS_BYTES = 4 * 1024 * 1024


def import_path(root: Path, task: Task, path: Path | None) -> Imported:
    """It has connections of its own, so that no call waits for one of those."""
    done = Outcome()

    def refuse(error: OSError) -> None:
        done.add(one_file.refusal(error.filename, error))

    with closing(Storage(root, None)) as storage:
        if path is None:
            found = (sources.files_of(storage, *place, refuse) for place in sources.places())
            _import_files(storage, task, (file for of_one in found for file in of_one), done)
            done.warnings += sources.unread()
        elif os.path.isdir(path):
            _import_files(storage, task, sources.files_in(storage, path, refuse), done)
        elif os.path.isfile(path):
            _import_file(storage, task, path, done)
        else:
            raise SidecarError(ErrorKind.INVALID_PARAMS, f"there is no file or folder at {path}")
        for session in done.orphans:
            with suppress(SidecarError), as_sidecar_errors():  # it has been deleted meanwhile
                relatives.link(storage, session)
    if done.deleted:
        deleted = count(len(set(done.deleted)), "deleted session")
        done.warnings.append(f"passed over {deleted}: `undelete` one, or import its own file")
    return Imported(
        sessions=list(dict.fromkeys(done.sessions)),
        warnings=done.warnings,
        added_events=done.added_events,
        refused=done.refused,
    )


def _import_file(storage: Storage, task: Task, path: Path, done: Outcome) -> None:
    """Naming a file asks for its sessions, even if they were deleted."""
    file = one_file.take(storage, task, path, ())
    done.add(file)
    for other in filter(os.path.isfile, dict.fromkeys(file.next_files)):
        done.add(one_file.attempt(storage, task, other, ()))
    for session in done.sessions:
        (storage.data_dir.not_to_import / disk_name(session)).unlink(missing_ok=True)


def _import_files(storage: Storage, task: Task, found: Iterable[Path], done: Outcome) -> None:
    data_dir = storage.data_dir
    imported = cataloguing.query(storage, catalogue.imports)
    sessions_of: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    inline_in: defaultdict[str, list[str]] = defaultdict(list)
    for session, _, stamps in imported:
        for source, stamp in stamps.items():
            name, is_inline, _ = source.partition(INLINE)
            (inline_in[name] if is_inline else sessions_of[name, stamp]).append(session)

    outcomes: dict[Path, Outcome | None] = {}
    size = 0
    for path in sorted(found, key=lambda file: file.name.startswith("agent-")):  # parents first
        with suppress(FileNotFoundError):
            stamp = sources.stamp_of(path)
            if sessions := sessions_of.get((source_name(path), stamp)):
                outcomes[path] = Outcome(sessions=sessions + inline_in[source_name(path)])
            elif own_size := path.stat().st_size:  # tools leave empty transcripts behind
                outcomes[path], size = None, size + own_size

    changed = [path for path, outcome in outcomes.items() if outcome is None]
    unwanted = trash.folder_names(data_dir) | set(files.names_in(data_dir.not_to_import))
    if size >= _WORTH_WORKERS_BYTES and len(changed) > 1:
        results = workers.attempt_all(data_dir.root, task, changed, unwanted)
    else:
        results = [
            one_file.attempt(storage, _Share(task, index, len(changed)), path, unwanted)
            for index, path in enumerate(changed)
        ]
    for outcome in (outcomes | dict(zip(changed, results, strict=True))).values():
        done.add(outcome or Outcome())
    outdated = {
        one for one, version, _ in imported if version is not None and version < READERS_VERSION
    }
    for session in sorted(outdated.difference(done.sessions)):
        task.step(f"repairing {session}", 1)
        _repair(storage, session, done)


def _repair(storage: Storage, session: str, done: Outcome) -> None:
    format = FORMATS.get(session.rpartition(".")[2])
    try:
        with as_sidecar_errors():
            done.added_events += format.repair(storage, session) if format and format.repair else 0
    except SidecarError as error:
        done.warnings.append(f"{session} could not be repaired: {error}")


class _Share(NamedTuple):
    """One file's part of the progress."""

    task: Task
    place: int
    of: int

    def step(self, message: str, fraction: float) -> None:
        self.task.step(message, (self.place + fraction) / self.of)
