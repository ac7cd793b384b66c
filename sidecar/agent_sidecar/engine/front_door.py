"""What the engine needs from whoever hands it calls."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from agent_sidecar_protocol import Hook, Notice

from .jobs import Job

OnStep = Callable[[str, float], None]
"""Takes what long work is doing, and the fraction of it that is done."""


class FrontDoor(Protocol):
    """Where replies, notices and progress go. Any thread may call it."""

    def wait_for_room(self) -> None:
        """Block while too many replies are unread."""

    def encode(self, job: Job, result: Any) -> Any:
        """Turn a result into a reply. It runs before the commit, so a failure undoes the write."""

    def deliver(self, jobs: Sequence[Job], outcomes: Sequence[Any]) -> None:
        """Each outcome is a reply, a `SidecarError`, or for a notified write a `WriteFailed`."""

    def announce(self, notice: Notice) -> None: ...

    def progress(self, job: Job) -> AbstractContextManager[OnStep]: ...


class AsksHost(Protocol):
    """Sends hooks, which are requests to the host."""

    def ask(self, hook: Hook[Any], seconds: float) -> Future[Any]: ...

    def answer_to(self, hook: Hook[Any], seconds: float, on_wait: Callable[[], None]) -> Any: ...


class HostHooks(NamedTuple):
    """The hooks that a host has said it answers."""

    requests: AsksHost
    will_delete_seconds: float | None
    sandbox_providers: Sequence[Any]
    """Each is a `HostProvider`, still as JSON."""
