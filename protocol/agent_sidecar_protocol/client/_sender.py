"""The threads that send for the async client, since encoding, starting and a full pipe block."""

import re
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from ..table import Call
from ._large import large_contents
from ._notified import Scope, scope_of

R = TypeVar("R")

IN_ONE_SESSION = re.compile(
    "(attachment|draft|event|fileEdit|localTurn|metadata|review|turn)/|session/batch"
)
"""The common methods that the sidecar orders only among the calls of their own session."""


class Sender:
    """In order, except that other sessions' calls pass a content that is being written."""

    def __init__(self) -> None:
        self._main = ThreadPoolExecutor(1, "sidecar-sender")
        self._side = ThreadPoolExecutor(1, "sidecar-large-sender")
        self._held: deque[Scope] = deque()
        """The session of each call that the side thread has yet to send. None stands for all."""

    def submit(self, action: Callable[[], R], call: Call[Any] | None = None) -> Future[R]:
        future: Future[R] = Future()
        self._main.submit(self._route, action, call, future)
        return future

    def close(self) -> None:
        """What is queued still runs."""
        self._main.submit(self._side.shutdown, wait=False)
        self._main.shutdown(wait=False)

    def _route(self, action: Callable[[], R], call: Any, future: Future[R]) -> None:
        is_own = isinstance(call, Call) and IN_ONE_SESSION.match(call.method)
        scope, held = scope_of(call) if is_own else None, self._held.copy()
        is_behind = held and (scope is None or scope in held or None in held)
        if is_behind or (is_own and large_contents(call)):
            self._held.append(scope)
            self._side.submit(self._run_held, action, future)
        else:
            _run(action, future)

    def _run_held(self, action: Callable[[], R], future: Future[R]) -> None:
        _run(action, future)
        self._held.popleft()


def _run(action: Callable[[], R], future: Future[R]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(action())
        except BaseException as error:
            future.set_exception(error)
