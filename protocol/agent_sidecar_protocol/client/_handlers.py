"""Runs the host's handlers away from the reading thread, so that they can call the sidecar."""

import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from ..converter import converter, from_wire
from ..errors import ErrorKind, SidecarError
from ..methods.lifecycle import WriteFailed
from ..table import MESSAGES, Hook, Message, Notice
from ._connection import Connection, log
from ._wire import encode


class Handlers:
    """The host's handlers, by method.

    Notices are handled one at a time, in order. Each hook gets a thread: hooks may nest.
    """

    def __init__(self) -> None:
        self._by_method: dict[str, Callable[[Any], Any]] = {WriteFailed.method: _log_failure}
        self._notices: SimpleQueue[tuple[str, Any] | None] = SimpleQueue()
        self._notice_thread: threading.Thread | None = None

    def set(self, message: type[Message[Any]], handler: Callable[[Any], Any]) -> None:
        if not issubclass(message, Hook | Notice):
            raise TypeError(f"{message.__name__} is not a message that the sidecar sends")
        self._by_method[message.method] = handler

    def capabilities(self) -> dict[str, bool]:
        """`session/willDelete` is declared as `willDelete`, and so on."""
        hooks = (method for method in self._by_method if issubclass(MESSAGES[method], Hook))
        return {method.rpartition("/")[2]: True for method in hooks}

    def receive(self, connection: Connection, message: dict[str, Any]) -> None:
        if "id" in message:
            _start(self._answer, connection, message)
        else:
            self._queue(message["method"], message.get("params", {}))

    def announce(self, notice: Notice) -> None:
        """Handle a notice of the client's own making as if the sidecar had sent it."""
        self._queue(notice.method, converter.unstructure(notice))

    def close(self) -> None:
        """Wait until the notices that have arrived are handled."""
        self._notices.put(None)
        if self._notice_thread and self._notice_thread is not threading.current_thread():
            self._notice_thread.join()

    def _queue(self, method: str, params: Any) -> None:
        if method in self._by_method:
            self._notices.put((method, params))
            self._notice_thread = self._notice_thread or _start(self._deliver_notices)

    def _deliver_notices(self) -> None:
        while notice := self._notices.get():
            try:
                self._run(*notice)
            except Exception:
                log.exception("the handler of %s failed", notice[0])

    def _answer(self, connection: Connection, request: dict[str, Any]) -> None:
        try:
            result = self._run(request["method"], request.get("params", {}))
            reply = encode(id=request["id"], result=result)
        except Exception as error:
            log.exception("could not answer %s", request["method"])
            if not isinstance(error, SidecarError):
                error = SidecarError(
                    ErrorKind.INTERNAL, f"the handler raised {type(error).__name__}"
                )
            reply = encode(id=request["id"], error=error.to_wire())
        connection.write(reply)

    def _run(self, method: str, params: Any) -> Any:
        if method not in self._by_method:
            raise SidecarError(ErrorKind.METHOD_NOT_FOUND, f"this host does not answer {method}")
        message = MESSAGES[method]
        result = self._by_method[method](from_wire(params, message))
        return None if message.result_type is type(None) else result


def _start(target: Callable[..., None], *args: Any) -> threading.Thread:
    thread = threading.Thread(target=target, args=args, name="sidecar-handler", daemon=True)
    thread.start()
    return thread


def _log_failure(failure: WriteFailed) -> None:
    log.warning("%s failed (%s): %s", failure.call, failure.kind, failure.message)
