"""The notified writes that are still in doubt, which the client remembers across a restart."""

import threading
from contextlib import suppress
from typing import Any

import attrs

from ..methods.lifecycle import Idle, WriteFailed
from ..names import session_id
from ..table import Call

Scope = str | None
"""A session id. For a write None is no session; for `WhenIdle` and `Subscribe`, all of them."""


def scope_of(call: Call[Any]) -> Scope:
    session = getattr(call, "session", None)
    with suppress(TypeError, ValueError):  # a bad one is the sidecar's to refuse
        return None if session is None else session_id(session)
    return str(session)


class NotifiedWrites:
    """The sessions with notified writes that no `WhenIdle` has yet answered for."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._unconfirmed: set[Scope] = set()
        self._lost: set[Scope] = set()
        self._unreported: list[WriteFailed] = []

    def sent(self, *scopes: Scope) -> None:
        with self._lock:
            self._unconfirmed.update(scopes)

    def process_died(self) -> None:
        with self._lock:
            self._lost |= self._unconfirmed
            self._unconfirmed.clear()

    def take_unconfirmed(self, scope: Scope) -> set[Scope]:
        return self._take(self._unconfirmed, scope)

    def take_lost(self, scope: Scope) -> set[Scope]:
        return self._take(self._lost, scope)

    def failed(self, *failures: WriteFailed) -> None:
        """Keep failures that the sidecar will not list, or not list again."""
        with self._lock:
            self._unreported += failures

    def complete(self, idle: Idle, scope: Scope) -> Idle:
        with self._lock:
            due = [each for each in self._unreported if scope in (None, each.session)]
            self._unreported = [each for each in self._unreported if each not in due]
        return attrs.evolve(idle, failures=due + idle.failures)

    def _take(self, scopes: set[Scope], scope: Scope) -> set[Scope]:
        with self._lock:
            taken = set(scopes) if scope is None else scopes & {scope}
            scopes -= taken
        return taken
