"""The engine's front door on stdio: it turns replies, notices and progress into frames."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from pygls.progress import Progress

# `WriteFailed` loads now, since the failure that it reports may be that no code can be loaded.
from agent_sidecar_protocol import Notice, SidecarError, WriteFailed
from agent_sidecar_protocol.converter import converter
from agent_sidecar_protocol.framing import FRAME

from ..engine.errors import readable_message
from ..engine.front_door import OnStep
from ..engine.jobs import Job, RequestId
from ..support import fast_json
from .outbox import Outbox
from .progress import reporting


class StdioFrontDoor:
    def __init__(self, outbox: Outbox, progress: Progress) -> None:
        self.well_formed_text = False
        self.wait_for_room = outbox.wait_for_room
        self._outbox = outbox
        self._progress = progress

    def encode(self, job: Job, result: Any) -> bytes:
        if job.id is None:
            return b""
        if result is None and type(job.id) is int:  # most replies, so worth the short cut
            body = b'{"jsonrpc":"2.0","id":%d,"result":null}' % job.id
            return FRAME % (len(body), body)
        if result is not None:
            result = converter.unstructure(result, job.params.result_type)
        return self._frame({"jsonrpc": "2.0", "id": job.id, "result": result})

    def deliver(self, jobs: Sequence[Job], outcomes: Sequence[Any]) -> None:
        frames = [
            outcome if type(outcome) is bytes else self._failure(job.id, outcome)
            for job, outcome in zip(jobs, outcomes, strict=True)
        ]
        self._outbox.send(b"".join(frames))

    def announce(self, notice: Notice) -> None:
        self._outbox.send(self._notice(notice))

    def progress(self, job: Job) -> AbstractContextManager[OnStep]:
        return reporting(self._progress, job)

    def send_error(self, request: RequestId | None, error: SidecarError) -> None:
        self._outbox.send(self._error(request, error))

    def write(self, data: bytes) -> None:
        """pygls's messages come here. They are framed as ours are, so `wellFormedText` holds."""
        self._outbox.send(self._frame(json.loads(data)))

    def close(self) -> None:
        """The pipe closes with the process."""

    def _failure(self, request: RequestId | None, failure: SidecarError | WriteFailed) -> bytes:
        if isinstance(failure, WriteFailed):
            return self._notice(failure)
        return self._error(request, failure)

    def _error(self, request: RequestId | None, error: SidecarError) -> bytes:
        wire = error.to_wire() | {"message": readable_message(error)}
        return self._frame({"jsonrpc": "2.0", "id": request, "error": wire})

    def _notice(self, notice: Notice) -> bytes:
        params = converter.unstructure(notice)
        return self._frame({"jsonrpc": "2.0", "method": notice.method, "params": params})

    def _frame(self, message: Any) -> bytes:
        body = fast_json.encode(message, well_formed_text=self.well_formed_text)
        return FRAME % (len(body), body)
