"""What a handler that runs on a worker can reach."""

from collections.abc import Callable
from typing import Any

from lsprotocol import types

from agent_sidecar_protocol import ErrorKind, Idle, Notice, SidecarError
from agent_sidecar_protocol.converter import converter

from ..sessions.host import Host
from .jobs import Job
from .replies import Replies, lsp_json

Notify = Callable[[str, Any], None]


class Context:
    """It is also the `Task` of long work."""

    def __init__(self, host: Host, job: Job, replies: Replies, notify: Notify) -> None:
        self.host = host
        self._job = job
        self._replies = replies
        self._notify = notify
        self._token: int | str | None = getattr(job.params, "work_done_token", None)
        self._has_begun = False

    def take_failures(self) -> Idle:
        return self._replies.take_failures(self._job.session, before=self._job.number)

    def announce(self, notice: Notice) -> None:
        self._notify(notice.method, converter.unstructure(notice))

    def keep(self, session: str) -> str:
        """Shield a session from a clean-up that was sent earlier, and so could not list it."""
        self.host.kept_by[session] = self._job.number
        return session

    def is_kept_since(self, session: str) -> bool:
        return self.host.kept_by.get(session, 0) > self._job.number

    def step(self, message: str, fraction: float) -> None:
        if self._job.cancelled:
            raise cancelled()
        percentage = int(fraction * 100)
        if self._has_begun:
            self._report(types.WorkDoneProgressReport(message=message, percentage=percentage))
        else:
            self._has_begun = True
            title = self._job.params.method
            self._report(
                types.WorkDoneProgressBegin(
                    title=title, cancellable=True, message=message, percentage=percentage
                )
            )

    def close(self) -> None:
        if self._has_begun:
            self._report(types.WorkDoneProgressEnd())

    def _report(self, value: object) -> None:
        if self._token is not None:
            self._notify(types.PROGRESS, lsp_json(types.ProgressParams(self._token, value)))


def cancelled() -> SidecarError:
    return SidecarError(ErrorKind.CANCELLED, "the request was cancelled")
