"""The core of both clients: typed calls, in order, to a process that is replaced when it dies."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any, TypeVar

import cattrs

from ..converter import converter
from ..errors import ErrorKind, SidecarError
from ..methods.batch import Batch
from ..methods.lifecycle import Idle, WhenIdle, WriteFailed
from ..table import Call, Hook, Message, Write, call_named
from ._connection import Connection, OnReply, SidecarDied, resolve
from ._handlers import Handlers
from ._large import by_path, large_contents
from ._launcher import Launcher, Options
from ._notified import NotifiedWrites, Scope, scope_of
from ._renewal import RENEWED_WRITES, RenewableState

R = TypeVar("R")

CLOSE_SECONDS = 60.0


class Supervisor:
    def __init__(self, options: Options) -> None:
        self.launcher = Launcher(options)
        self._handlers = Handlers()
        self._renewable = RenewableState()
        self._notified = NotifiedWrites()
        self._connection: Connection | None = None
        self._closed = False
        # Held while starting and sending. The reading thread never takes it.
        self._lock = threading.Lock()

    @property
    def pid(self) -> int | None:
        connection = self._connection
        return connection.process.pid if connection and connection.alive else None

    def on(self, message: type[Message[Any]], handler: Callable[[Any], Any]) -> None:
        if issubclass(message, Hook) and self._connection:
            raise RuntimeError(f"handle {message.__name__} before the sidecar starts")
        self._handlers.set(message, handler)

    def start(self) -> None:
        self._refuse_reading_thread()
        with self._lock:
            self._running()

    def submit(self, call: Call[R]) -> Future[R]:
        future: Future[R] = Future()
        self._refuse_reading_thread()
        if contents := large_contents(call):
            sent = self._request_large(call, contents, partial(self._settle, call, future))
            future.add_done_callback(partial(_pass_on_cancel, *sent))
            return future
        with self._lock:
            connection = self._running()
            if isinstance(call, WhenIdle):
                scope = scope_of(call)
                if lost := self._notified.take_lost(scope):
                    future.set_exception(_in_doubt(lost))
                    return future
                covered = self._notified.take_unconfirmed(scope)
                on_reply = partial(self._settle_idle, call, covered, future)
            else:
                on_reply = partial(self._settle, call, future)
            request_id = connection.request(call.method, call, on_reply)
        future.add_done_callback(partial(_pass_on_cancel, connection, request_id))
        return future

    def notify(self, write: Write[Any]) -> None:
        if not isinstance(write, Write):
            raise TypeError(f"{type(write).__name__} is not a write, so it needs a reply")
        self._refuse_reading_thread()
        if contents := large_contents(write):  # only a reply tells when its files may go
            self._request_large(write, contents, None)
            return
        with self._lock:
            connection = self._running()
            if isinstance(write, RENEWED_WRITES):
                # Its outcome decides what a restart renews, so it travels as a request.
                connection.request(write.method, write, partial(self._settle_unawaited, write))
            else:
                connection.notify(write.method, write)
            self._notified.sent(scope_of(write))

    def close(self, timeout: float) -> None:
        self._refuse_reading_thread()
        connection = self._connection
        with connection.killed_after(timeout) if connection else nullcontext():
            if connection:
                connection.wait_for_replies()  # a hook that they set off may still make calls
            with self._lock:
                self._closed = True
                self._shut_down()
        self._handlers.close()
        if lost := self._notified.take_lost(None):
            raise _in_doubt(lost)

    def _request_large(
        self, call: Call[Any], contents: dict[str, bytes], on_reply: OnReply | None
    ) -> tuple[Connection, int]:
        """Other threads may send while the files are written. With no `on_reply` it is notified."""
        with self._lock:
            files = self._running().content_files
        paths = files.write(contents)

        def settle(outcome: Any) -> None:
            files.remove(paths)
            (on_reply or partial(self._settle_unawaited, call))(outcome)

        try:
            with self._lock:
                connection = self._running()
                # After a restart meanwhile, the files go with the old process's folder.
                usable = paths if connection.content_files is files else {}
                request_id = connection.request(call.method, by_path(call, usable), settle)
                if on_reply is None:
                    self._notified.sent(scope_of(call))
        except BaseException:
            files.remove(paths)
            raise
        return connection, request_id

    def _shut_down(self) -> None:
        if connection := self._connection:
            with suppress(SidecarDied, SidecarError):
                connection.ask("shutdown", {}).result()
                self._notified.take_unconfirmed(None)
                connection.notify("exit", {})
            self._finish(connection)

    def _finish(self, connection: Connection) -> None:
        connection.finish()
        self._notified.process_died()

    def _refuse_reading_thread(self) -> None:
        if self._connection and self._connection.reader is threading.current_thread():
            raise RuntimeError("a future's callback cannot use the sidecar: it holds up replies")

    def _running(self) -> Connection:
        if self._closed:
            raise RuntimeError("the sidecar is closed")
        if self._connection:
            if self._connection.alive:
                return self._connection
            self._finish(self._connection)
        self._connection = self.launcher.launch(self._handlers, self._renewable)
        return self._connection

    def _decode(self, call: Call[Any], outcome: Any) -> Any:
        if isinstance(outcome, SidecarDied):
            self._renewable.let_go(call)
        if isinstance(outcome, Exception):
            return outcome
        try:
            result = _structured(call, outcome)
        except (cattrs.BaseValidationError, ValueError):
            return SidecarError(ErrorKind.INTERNAL, f"{call.method} gave a result of another type")
        self._renewable.record(call, result)
        return result

    def _settle(self, call: Call[Any], future: Future[Any], outcome: Any) -> None:
        outcome = self._decode(call, outcome)  # a cancelled open may have happened all the same
        if future.set_running_or_notify_cancel():
            resolve(future, outcome)

    def _settle_idle(
        self, call: WhenIdle, covered: set[Scope], future: Future[Any], outcome: Any
    ) -> None:
        """Whatever this call fails to tell its caller is kept for the next `WhenIdle`."""
        outcome = self._decode(call, outcome)
        awaited = future.set_running_or_notify_cancel()
        if isinstance(outcome, Idle):
            outcome = self._notified.complete(outcome, scope_of(call))
            if not awaited:
                self._notified.failed(*outcome.failures)
        elif not (awaited and isinstance(outcome, SidecarDied)):
            self._notified.sent(*covered)
        if awaited:
            resolve(future, outcome)

    def _settle_unawaited(self, write: Call[Any], outcome: Any) -> None:
        if isinstance(error := self._decode(write, outcome), SidecarError):
            failure = WriteFailed(
                call=write.method,
                session=scope_of(write),
                code=error.kind.code,
                kind=error.kind.value,
                message=error.message,
            )
            self._notified.failed(failure)
            self._handlers.announce(failure)


def _structured(call: Call[Any], result: Any) -> Any:
    if isinstance(call, Batch):
        return [
            converter.structure(one, call_named(batched.method).result_type)
            for batched, one in zip(call.calls, result, strict=True)
        ]
    return converter.structure(result, call.result_type)


def _pass_on_cancel(connection: Connection, request_id: int, future: Future[Any]) -> None:
    if future.cancelled():
        connection.cancel(request_id)


def _in_doubt(scopes: set[Scope]) -> SidecarDied:
    sessions = ", ".join(sorted(repr(scope) for scope in scopes if scope is not None))
    where = f" to {sessions}" if sessions else ""
    return SidecarDied(f"the sidecar died, and notified writes{where} may have been lost")
