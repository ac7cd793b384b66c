"""The client for ordinary code."""

import os
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack

from ..names import session_id
from ..table import Call, Hook, Notice, Write
from ._launcher import Options
from ._recording.log import Log, new_id
from ._recording.sessions import Session
from ._supervisor import CLOSE_SECONDS, Supervisor

R = TypeVar("R")
M = TypeVar("M", bound=Hook[Any] | Notice)


class Sidecar:
    """A sidecar process, which any number of threads may call.

    Every option may be left out: `data_dir`, `name` (the host's, as `clientInfo.name`), `command`
    (the program and its arguments), `well_formed_text`, `will_delete_timeout_ms` and
    `sandbox_providers`.
    """

    def __init__(self, **options: Unpack[Options]) -> None:
        self._supervisor = Supervisor(options)
        self._entered: dict[str, object] = {}

    @property
    def command(self) -> list[str]:
        """The program that is run, and its arguments."""
        return list(self._supervisor.launcher.command)

    @property
    def pid(self) -> int | None:
        """The process's id, or None while there is none."""
        return self._supervisor.pid

    def on(self, message: type[M], handler: Callable[[M], object]) -> None:
        """Set the handler of a `Notice`, or before the start that of a `Hook`.

        It runs on another thread, and may call the sidecar. A hook's answer is what it returns.
        """
        self._supervisor.on(message, handler)

    def start(self) -> None:
        """Start the process now. Otherwise `with` or the first call does."""
        self._supervisor.start()

    def session(
        self,
        id: str | None = None,
        *,
        workspace: str | os.PathLike[str] | None = None,
        title: str | None = None,
    ) -> Session:
        """A scope that creates or resumes a session, and owns it. The id is fresh by default.

        With a `workspace`, each turn gets a private checkpoint at its start and at its end.
        """
        folder = None if workspace is None else Path(workspace).resolve(strict=True)
        log = Log(self.call, new_id() if id is None else session_id(id), folder)
        return Session(log, title, self._entered)

    def call(self, call: Call[R]) -> R:
        """Wait for the result. Raises `SidecarError`, or `SidecarDied`."""
        return self.submit(call).result()

    def submit(self, call: Call[R]) -> Future[R]:
        """Send a call without waiting for its reply. Cancelling the future cancels the call."""
        return self._supervisor.submit(call)

    def notify(self, write: Write[Any]) -> None:
        """Send a write that gets no reply. `WhenIdle` tells how it went."""
        self._supervisor.notify(write)

    def close(self, timeout: float = CLOSE_SECONDS) -> None:
        """Let all that was sent settle and the process exit, or kill it after `timeout` seconds.

        Raises `SidecarDied` if notified writes may have been lost and no `WhenIdle` has said so.
        """
        self._supervisor.close(timeout)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
