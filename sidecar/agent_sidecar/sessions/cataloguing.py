"""Reading the catalogue, which is brought up to date on the way.

Writes never touch it. A session can change only while some process has it open, so it is enough
to look at the open ones and those closed since; a process's first query looks at every folder.
"""

import logging
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..store import catalogue
from ..store.catalogue import Entry
from ..store.database import Database
from ..store.failures import as_sidecar_errors
from ..store.summary import Summary
from ..support import files
from ..support.layout import DATABASE
from .storage import Storage

T = TypeVar("T")
logger = logging.getLogger(__name__)


def entry_of(db: Database, session: Summary) -> Entry:
    # A query that finds no session changed needs none of these.
    from ..history import turn_state
    from ..store import activity, bookmarks, captures, checkpoints, children, events, summary

    def has_conversation() -> bool:
        said = events.last_of(db, events.MESSAGE, events.TOOL_CALL)
        return bool(said or checkpoints.last_number(db))

    bookmark, is_transcript = bookmarks.read(db, session.id), bookmarks.is_transcript(session)
    return Entry(
        session,
        turn_state.was_cut_short(db),
        events.last_sequence(db),
        children.ids(db),
        summary.last_undo(db),
        is_empty=is_transcript and not has_conversation() and not captures.read(db),
        reader_version=(bookmark.version if bookmark else 0) if is_transcript else None,
        stamps=bookmark.stamps if bookmark else {},
        active_at=activity.last_time(db),
    )


def query(storage: Storage, read: Callable[[Database], T]) -> T:
    """Read from a current catalogue; if the stored one fails, from one built in memory."""
    path = storage.data_dir.catalogue
    if storage.data_dir.sessions.is_dir():
        try:
            with as_sidecar_errors():
                return _query(storage, path, read)
        except SidecarError as error:
            logger.warning("the catalogue cannot be used (%s)", error.kind)
            if error.kind is ErrorKind.CORRUPT:
                with suppress(OSError):
                    path.unlink()
    return _query(storage, None, read)


def _query(storage: Storage, path: Path | None, read: Callable[[Database], T]) -> T:
    presence = storage.data_dir.presence
    with catalogue.connect(path) as db, db.transaction(write=True):
        is_new = catalogue.prepare(db)
        suspects = presence.open_anywhere() | catalogue.problems(db).keys()
        changed = presence.claim_changes()
        folders_at = storage.data_dir.sessions.stat().st_mtime_ns if path else None
        if is_new or storage.scanned_at is None:
            suspects |= _unlike_their_entries(storage, db)
        elif folders_at != storage.scanned_at:  # perhaps by hand
            suspects |= {*files.names_in(storage.data_dir.sessions)} ^ {*catalogue.folders(db)}
        for folder in suspects | changed:
            _refresh(storage, db, folder, surely_changed=folder in changed)
        result = read(db)
    if path is not None:
        presence.forget_changes(changed)
        storage.scanned_at = folders_at
    return result


def _unlike_their_entries(storage: Storage, db: Database) -> set[str]:
    """Every command goes through all the folders here, so it does little for each."""
    known = catalogue.fingerprints(db)
    return {
        folder
        for folder in {*files.names_in(storage.data_dir.sessions), *known}
        if not (now := _fingerprint_in(storage, folder)) or now != known.get(folder)
    }


@contextmanager
def entering(
    storage: Storage, fingerprints: Mapping[str, str | None]
) -> Iterator[tuple[Database, list[str]]]:
    """For the maker of some sessions, who knows what they hold. No other is looked at.

    Yields the folders that still have these fingerprints. The block must put each of them.
    """
    presence = storage.data_dir.presence
    with catalogue.connect(storage.data_dir.catalogue) as db, db.transaction(write=True):
        # Only a query may set up a catalogue, as a new one has to look at every folder.
        known = fingerprints if catalogue.is_prepared(db) else {}
        presence.claim_changes_of(known)
        unchanged = [
            folder
            for folder, fingerprint in known.items()
            if fingerprint and fingerprint == _fingerprint_in(storage, folder)
        ]
        yield db, unchanged
    presence.forget_changes(unchanged)


def _refresh(storage: Storage, db: Database, folder: str, *, surely_changed: bool) -> None:
    fingerprint = _fingerprint_in(storage, folder)
    known = catalogue.fingerprint(db, folder)
    if fingerprint and not surely_changed and fingerprint == known:
        return
    try:
        with as_sidecar_errors(), storage.data_dir.looking_into(folder) as found:
            entry = None if found is None else entry_of(*found)
    except SidecarError as error:
        catalogue.put_problem(db, folder, error.kind.value)
        return
    if entry is None:
        catalogue.remove(db, folder)
    elif known not in (fingerprint, None) or entry != catalogue.get(db, entry.summary.id):
        catalogue.put(db, folder, fingerprint, entry)
    elif fingerprint != known:
        catalogue.set_fingerprint(db, folder, fingerprint)


def _fingerprint_in(storage: Storage, folder: str) -> str | None:
    return fingerprint_of(f"{storage.data_dir.sessions}{os.sep}{folder}{os.sep}{DATABASE}")


def fingerprint_of(database: str) -> str | None:
    """What changes when the session does, or None if that cannot be relied on."""
    parts = []
    for path in (database, f"{database}-wal"):
        with suppress(OSError):
            status = os.stat(path)
            if time.time_ns() - status.st_mtime_ns < files.COARSEST_TIME_NS:
                return None
            parts.append(f"{status.st_ino}:{status.st_mode}:{status.st_size}:{status.st_mtime_ns}")
    return " ".join(parts) or None
