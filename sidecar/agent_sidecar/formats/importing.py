"""Importing a file, a folder, or every source on this machine."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, Imported, SidecarError

from ..sessions import cataloguing
from ..sessions.storage import Storage
from ..store import catalogue
from ..store.bookmarks import INLINE
from ..support.task import Task
from ..support.wording import count
from . import homes, sources
from .outcome import Outcome


def import_path(root: Path, task: Task, path: Path | None) -> Imported:
    """It has connections of its own, so that no call waits for one of those."""
    done = Outcome()

    def refuse(error: OSError) -> None:
        done.add(Outcome.refusal(error.filename, error))

    with closing(Storage(root, None)) as storage:
        if path is None:
            found = (sources.files_of(storage.data_dir, place, refuse) for place in homes.places())
            _import_files(storage, task, (file for of_one in found for file in of_one), done)
            done.warnings += sources.unread()
        elif os.path.isdir(path):
            _import_files(storage, task, sources.files_in(storage.data_dir, path, refuse), done)
        elif os.path.isfile(path):
            from . import reading

            reading.named_file(storage, task, path, done)
        else:
            raise SidecarError(ErrorKind.INVALID_PARAMS, f"there is no file or folder at {path}")
    if done.deleted:
        deleted = count(len(set(done.deleted)), "deleted session")
        done.warnings.append(f"passed over {deleted}: `undelete` one, or import its own file")
    return Imported(
        sessions=list(dict.fromkeys(done.sessions)),
        warnings=done.warnings,
        added_events=done.added_events,
        refused=done.refused,
    )


def _import_files(storage: Storage, task: Task, found: Iterable[str], done: Outcome) -> None:
    """A file whose stamp the catalogue knows is not opened."""
    imported = cataloguing.query(storage, catalogue.imports)
    sessions_of: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    inline_in: defaultdict[str, list[str]] = defaultdict(list)
    for session, _, stamps in imported:
        for source, stamp in stamps.items():
            name, is_inline, _ = source.partition(INLINE)
            (inline_in[name] if is_inline else sessions_of[name, stamp]).append(session)

    sessions: dict[str, list[str]] = {}
    changed: dict[Path, int] = {}
    for path in sorted(found, key=lambda one: os.path.basename(one).startswith("agent-")):
        with suppress(FileNotFoundError):
            status = os.stat(path)
            known = sessions_of.get((path, homes.stamp_of(path, status)))
            sessions[path] = known + inline_in[path] if known else []
            if not known and status.st_size:  # tools leave empty transcripts behind
                changed[Path(path)] = status.st_size

    outdated = {one for one, version, _ in imported if version in range(homes.READERS_VERSION)}
    if changed or outdated:
        from . import reading  # the readers take a while to load

        for file, outcome in reading.many_files(storage, task, changed).items():
            sessions[str(file)], outcome.sessions = outcome.sessions, []
            done.add(outcome)
        reading.link_orphans(storage, done)
        reading.repair(storage, task, sorted(outdated.difference(*sessions.values())), done)
    done.sessions += (session for of_file in sessions.values() for session in of_file)
