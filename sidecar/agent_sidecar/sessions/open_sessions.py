"""The sessions that this process has open, and the few connections that they share.

A call may use sessions beside its own, so counting and using a connection each take a lock.
"""

import math
import os
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path

import attrs

from agent_sidecar_protocol import ErrorKind, SidecarError, disk_name

from ..store import migrations, session_file, summary
from ..store.database import Database, WouldWait
from ..support.layout import DATABASE, UNDO
from ..support.turnstile import Turnstile
from .data_dir import DataDir, not_found

# Three descriptors each, and two more once a listing has looked in: SQLite closes none of a locked
# file. That leaves room under the common limit of 256.
MAX_CONNECTIONS = 32
IDLE_SECONDS = 30


def keeping_saved_states(folder: Path | str, db: Database) -> AbstractContextManager[None]:
    """Around the changes of a write transaction, so that no undo loses by them."""
    if not os.access(f"{folder}{os.sep}{UNDO}", os.F_OK):
        return nullcontext()
    from . import preserving  # most sessions were never rewound

    return preserving.changes(Path(folder), db)


@attrs.define(eq=False)
class _Open:
    folder: str
    """No `Path`, whose methods would slow each small write."""
    count: int = 0
    lock: threading.Lock = attrs.Factory(threading.Lock)
    db: Database | None = None
    inode: int = 0
    used_at: float = 0


class OpenSessions:
    def __init__(self, data_dir: DataDir) -> None:
        self._data_dir = data_dir
        self._open: dict[str, _Open] = {}
        self._closes_owed: dict[str, int] = {}
        self._connected: set[_Open] = set()
        self._connected_lock = threading.Lock()
        self._counting = [threading.Lock() for _ in range(64)]
        self.turnstile = Turnstile()
        """For opening the files of a stored session."""

    def open(self, session: str) -> None:
        """Count one more open of a stored session."""
        with self._counting_lock(session):
            if session not in self._open:
                folder = self._data_dir.folder(session).name
                if not self._data_dir.exists(session):
                    raise not_found(session)
                self._data_dir.sync_names()  # its maker may have been killed before it did
                with self._data_dir.presence.guard(folder):
                    self._data_dir.presence.mark_open(folder)
                self._open[session] = _Open(str(self._data_dir.folder(session)))
                self._closes_owed.pop(session, None)
            self._open[session].count += 1
        try:
            with self.connection(session):
                pass
        except BaseException:
            self.close(session)
            raise

    def close(self, session: str) -> None:
        with self._counting_lock(session):
            if session not in self._open and self._closes_owed.get(session):
                self._closes_owed[session] -= 1
                return
            state = self._state(session)
            state.count -= 1
            if not state.count:
                self._release(session)

    def require_open(self, session: str) -> None:
        self._state(session)

    @contextmanager
    def paused(self, sessions: Iterable[str]) -> Iterator[None]:
        """Let go of these sessions' files, and keep this process's other calls from them."""
        with ExitStack() as stack:
            for state in filter(None, map(self._open.get, sorted(sessions))):
                stack.enter_context(state.lock)
                self._disconnect(state)
            yield

    def note_deleted(self, session: str) -> None:
        """The host may still send the closes that it owes; they are no error."""
        with self._counting_lock(session):
            if state := self._open.get(session):
                self._closes_owed[session] = state.count
                self._release(session)

    def close_all(self) -> None:
        for session in list(self._open):
            self._release(session)

    @contextmanager
    def borrowed(self, session: str) -> Iterator[None]:
        """Have a stored session open for the length of a call, whether or not the host has."""
        self.open(session)
        try:
            yield
        finally:
            self.close(session)

    @contextmanager
    def connection(self, session: str) -> Iterator[Database]:
        state = self._state(session)
        with state.lock:
            yield self._connect(session, state, wait=True)

    @contextmanager
    def transaction(self, session: str, *, write: bool, wait: bool = True) -> Iterator[Database]:
        """Without `wait`, a connection or a lock that is not at hand raises `WouldWait`."""
        state = self._state(session)
        if not state.lock.acquire(blocking=wait):
            raise WouldWait
        try:
            db = self._connect(session, state, wait)
            with db.transaction(write=write, wait=wait) as version:
                migrations.refuse_unknown(version)  # a newer release may have upgraded it meanwhile
                changes = db.changes
                with keeping_saved_states(state.folder, db) if write else nullcontext():
                    yield db
                if db.changes != changes:
                    summary.touch(db)
        finally:
            state.lock.release()

    @contextmanager
    def writing(self, session: str) -> Iterator[Database]:
        """One write transaction on a stored session, open or not."""
        with self.borrowed(session), self.transaction(session, write=True) as db:
            yield db

    def close_idle_connections(self) -> None:
        self._trim(keep=0, unused_since=time.monotonic() - IDLE_SECONDS)

    def _counting_lock(self, session: str) -> threading.Lock:
        return self._counting[hash(session) % len(self._counting)]

    def _state(self, session: str) -> _Open:
        if (state := self._open.get(session)) is None:
            raise SidecarError(ErrorKind.SESSION_NOT_OPEN, f"session {session!r} is not open")
        return state

    def _connect(self, session: str, state: _Open, wait: bool) -> Database:
        # A write to a file that was removed or replaced by hand would be acknowledged, and lost.
        try:
            inode = os.stat(f"{state.folder}{os.sep}{DATABASE}").st_ino
        except FileNotFoundError:
            raise not_found(session) from None
        if state.db is None or inode != state.inode:
            if not wait:
                raise WouldWait
            self._disconnect(state)
            path = self._data_dir.database(session)
            self._data_dir.refuse_half_landed(path.parent.name)
            with self.turnstile.passing():
                state.db, state.inode = session_file.connect(path), inode
            with self._connected_lock:
                self._connected.add(state)
            # Only now, or all the threads that connect at once would count on the same free place.
            self._trim(keep=MAX_CONNECTIONS)
        state.used_at = time.monotonic()
        return state.db

    def _trim(self, keep: int, unused_since: float = math.inf) -> None:
        with self._connected_lock:
            oldest_first = sorted(self._connected, key=lambda state: state.used_at)
        for state in oldest_first:
            if len(self._connected) <= keep:
                break
            if state.used_at <= unused_since and state.lock.acquire(blocking=False):
                try:
                    self._disconnect(state)
                finally:
                    state.lock.release()

    def _disconnect(self, state: _Open) -> None:
        with self._connected_lock:
            self._connected.discard(state)
        db, state.db = state.db, None
        if db is not None:
            db.close()

    def _release(self, session: str) -> None:
        with self.paused([session]):
            del self._open[session]
        self._data_dir.presence.mark_closed(disk_name(session))
