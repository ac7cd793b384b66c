"""Requests to the host, each with a time limit. pygls sends them and matches the answers."""

import logging
import time
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any

from pygls.protocol import JsonRPCProtocol

from agent_sidecar_protocol import Hook
from agent_sidecar_protocol.converter import converter

logger = logging.getLogger(__name__)


class Questions:
    def __init__(self, protocol: JsonRPCProtocol) -> None:
        self._protocol = protocol
        self._deadlines: dict[Future[Any], float] = {}
        self._closed = False

    def ask(self, hook: Hook[Any], seconds: float) -> Future[Any]:
        """The future fails with `TimeoutError` if no answer comes."""
        answer = self._protocol.send_request(hook.method, converter.unstructure(hook))
        self._deadlines[answer] = time.monotonic() + seconds
        answer.add_done_callback(lambda _: self._settled(answer, hook.method))
        if self._closed:
            self.expire()
        return answer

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
