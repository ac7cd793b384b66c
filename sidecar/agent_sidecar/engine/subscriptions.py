"""Telling a host of changes, by comparing the catalogue with what it was a moment ago.

Looking, unlike being told, also finds what other processes wrote, and costs a write nothing.
"""

import logging
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from agent_sidecar_protocol import ListChanged, Notice, SessionChanged, SidecarError

from ..sessions import cataloguing
from ..sessions.storage import Storage
from ..store import catalogue
from ..store.catalogue import Entry
from ..store.database import Database
from ..store.failures import as_sidecar_errors

logger = logging.getLogger(__name__)

_INTERVAL_SECONDS = 0.25
_MAX_SHARE_OF_TIME = 0.1


class _State(NamedTuple):
    updated_at: int
    running: bool
    last_sequence: int
    last_undo: str | None


class Watcher:
    def __init__(self, storage: Storage, announce: Callable[[Notice], None]) -> None:
        self._storage = storage
        self._announce = announce
        self._sessions: dict[str, _State | None] = {}
        self._list: dict[str, _State] | None = None
        self._list_checksum: object = None
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="changes", daemon=True)
        self._thread.start()

    def subscribe(self, session: str | None) -> None:
        def remember(db: Database) -> None:
            live = self._storage.data_dir.presence.live_tokens()
            if session is not None:
                self._sessions.setdefault(session, _state_of(db, session, live))
            elif self._list is None:
                self._list = _all_states(db, live)

        with self._lock:
            cataloguing.query(self._storage, remember)

    def unsubscribe(self, session: str | None) -> None:
        with self._lock:
            if session is None:
                self._list = self._list_checksum = None
            else:
                self._sessions.pop(session, None)

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def _watch(self) -> None:
        pause = _INTERVAL_SECONDS
        while not self._stopped.wait(pause):
            started = time.thread_time()
            try:
                with self._lock, as_sidecar_errors():
                    if self._sessions or self._list is not None:
                        cataloguing.query(self._storage, self._compare)
            except SidecarError as error:
                logger.warning("could not look for changes (%s)", error.kind)
            pause = max(_INTERVAL_SECONDS, (time.thread_time() - started) / _MAX_SHARE_OF_TIME)

    def _compare(self, db: Database) -> None:
        live = self._storage.data_dir.presence.live_tokens()
        for session, before in self._sessions.items():
            if (now := _state_of(db, session, live)) != before:
                self._sessions[session] = now
                last = now.last_sequence if now else 0
                rewound = bool(before and now and before.last_undo != now.last_undo)
                self._announce(
                    SessionChanged(
                        session=session, deleted=not now, last_sequence=last, rewound=rewound
                    )
                )
        if (
            self._list is not None
            and (seen := (catalogue.checksum(db), live)) != self._list_checksum
        ):
            old, self._list, self._list_checksum = self._list, _all_states(db, live), seen
            changed = [
                session for session, state in self._list.items() if old.get(session) != state
            ]
            removed = sorted(old.keys() - self._list.keys())
            if changed or removed:
                self._announce(ListChanged(changed=sorted(changed), removed=removed))


def _state(entry: Entry, live: set[str]) -> _State:
    running = entry.summary.owner in live
    return _State(entry.summary.updated_at, running, entry.last_sequence, entry.last_undo)


def _state_of(db: Database, session: str, live: set[str]) -> _State | None:
    entry = catalogue.get(db, session)
    return None if entry is None else _state(entry, live)


def _all_states(db: Database, live: set[str]) -> dict[str, _State]:
    return {entry.summary.id: _state(entry, live) for entry in catalogue.everything(db)}
