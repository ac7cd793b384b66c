"""Requests to the host, each with a time limit. pygls sends them and matches the answers."""

import logging
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import suppress
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.protocol import JsonRPCProtocol

from agent_sidecar_protocol import ErrorKind, Hook, SidecarError
from agent_sidecar_protocol.converter import converter

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.05


class HostRequests:
    def __init__(self, protocol: JsonRPCProtocol) -> None:
        self._protocol = protocol
        self._deadlines: dict[Future[Any], float] = {}
        self._closed = False

    def ask(self, hook: Hook[Any], seconds: float, request: str | None = None) -> Future[Any]:
        """The future fails with `TimeoutError` if no answer comes."""
        answer = self._protocol.send_request(
            hook.method, converter.unstructure(hook), msg_id=request
        )
        self._deadlines[answer] = time.monotonic() + seconds
        answer.add_done_callback(lambda _: self._settled(answer, hook.method))
        if self._closed:
            self.expire()
        return answer

    def answer_to(self, hook: Hook[Any], seconds: float, on_wait: Callable[[], None]) -> Any:
        """Wait for it. If time runs out or `on_wait` raises, the host is told to stop."""
        answer = self.ask(hook, seconds, request := str(uuid.uuid4()))
        try:
            while not wait([answer], _POLL_SECONDS).done:
                on_wait()
            return answer.result()
        except JsonRpcException as error:
            named = error.data.get("kind") if isinstance(error.data, dict) else None
            kinds = (kind for kind in ErrorKind if kind.code == error.code or kind.value == named)
            kind = next(kinds, ErrorKind.INTERNAL)
            if kind.code < 0 and kind != ErrorKind.INVALID_PARAMS:
                kind = ErrorKind.PROVIDER_FAILED
            raise SidecarError(kind, error.message) from None
        except Exception:
            self._protocol.notify(types.CANCEL_REQUEST, {"id": request})
            raise

    def expire(self) -> None:
        for answer, deadline in self._deadlines.copy().items():
            if self._closed or time.monotonic() > deadline:
                with suppress(InvalidStateError):  # it came just in time
                    answer.set_exception(TimeoutError())

    def close(self) -> None:
        """Stdin is no longer read, so no answer can come."""
        self._closed = True
        self.expire()

    def _settled(self, answer: Future[Any], method: str) -> None:
        del self._deadlines[answer]
        if isinstance(error := answer.exception(), TimeoutError):
            logger.warning("the host did not answer %s in time", method)
        elif error is not None:
            logger.warning("the host answered %s with error %s", method, getattr(error, "code", ""))
