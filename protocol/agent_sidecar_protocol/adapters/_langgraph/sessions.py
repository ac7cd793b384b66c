"""Calls that open their session when they need to, and outlive a sidecar that dies."""

import threading
from contextlib import suppress
from typing import Any, TypeVar

import agent_sidecar_protocol as wire

from ...client import Sidecar, SidecarDied
from ...errors import ErrorKind, SidecarError
from ...limits import MAX_PAGE_SIZE

R = TypeVar("R")

MAX_OPEN = 64
_RESTARTS = 2


class Sessions:
    """It keeps the last few sessions open, since opening one costs more than a step does."""

    def __init__(self, sidecar: Sidecar) -> None:
        self._sidecar = sidecar
        self._open: dict[str, None] = {}
        self._lock = threading.Lock()

    def call(self, call: wire.Call[R]) -> R:
        """For a call that does no harm if it takes effect twice."""
        for _ in range(_RESTARTS):
            with suppress(SidecarDied):
                return self._sidecar.call(call)
        return self._sidecar.call(call)

    def within(self, session: str, call: wire.Call[R], *, create: bool = False) -> R | None:
        """Make a call that needs an open session. None if there is no such session."""
        while True:
            try:
                return self.call(call)
            except SidecarError as error:
                if error.kind is not ErrorKind.SESSION_NOT_OPEN:
                    raise
            if not self._keep_open(session, create):
                return None

    def batch(
        self, session: str, calls: list[wire.Call[Any]], *, create: bool = False
    ) -> list[Any] | None:
        return self.within(session, wire.Batch(session=session, calls=calls), create=create)

    def give_title(self, session: str, title: str) -> None:
        """Unless it has one."""
        if self.call(wire.OpenSession(session=session, title=title, create=False)):
            self._close(session)

    def delete(self, session: str) -> None:
        with self._lock:
            self.call(wire.DeleteSession(session=session))
            self._open.pop(session, None)

    def ids(self, prefix: str) -> list[str]:
        found: dict[str, None] = {}
        cursor = None
        while True:
            page = self.call(wire.ListSessions(prefix=prefix, cursor=cursor, limit=MAX_PAGE_SIZE))
            found |= dict.fromkeys(info.session for info in page.sessions)
            if (cursor := page.next_cursor) is None:
                return list(found)

    def _keep_open(self, session: str, create: bool) -> bool:
        with self._lock:
            if session in self._open and self._is_open(session):  # another thread was first
                return True
            self._open.pop(session, None)
            if not self.call(wire.OpenSession(session=session, create=create)):
                return False
            self._open[session] = None
            if len(self._open) > MAX_OPEN:
                del self._open[oldest := next(iter(self._open))]
                self._close(oldest)
            return True

    def _is_open(self, session: str) -> bool:
        try:
            self.call(wire.GetManyMetadata(session=session, keys=[]))
        except SidecarError as error:
            if error.kind is not ErrorKind.SESSION_NOT_OPEN:
                raise
            return False
        return True

    def _close(self, session: str) -> None:
        """The client counts a close even if the sidecar dies first."""
        try:
            with suppress(SidecarDied):
                self._sidecar.call(wire.CloseSession(session=session))
        except SidecarError as error:
            if error.kind is not ErrorKind.SESSION_NOT_OPEN:
                raise
