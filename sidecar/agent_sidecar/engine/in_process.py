"""The front door for code in this process, such as the commands: calls in, futures out."""

import itertools
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Self, TypeVar

from agent_sidecar_protocol import Call, Notice, SidecarError

from ..support.layout import resolve
from .dispatcher import Engine
from .failed_writes import FailedWrites
from .front_door import OnStep
from .jobs import Job

R = TypeVar("R")


class InProcess:
    """An engine with no transport.

    Calls run on the caller's thread where they can, so that Ctrl-C unwinds them. Their params are
    checked as a host's are, unless the caller has seen to that and turns `check_params` off.
    """

    def __init__(
        self, data_dir: str | None, host_name: str = "agent-sidecar", *, check_params: bool = True
    ) -> None:
        self._check_params = check_params
        self._engine = Engine(self, resolve(data_dir), host_name, FailedWrites())
        self._numbers = itertools.count(1)
        self._waiting: dict[int, tuple[Future[Any], OnStep | None]] = {}
        self._submitting = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._engine.close()

    def call(self, call: Call[R], on_progress: OnStep | None = None) -> R:
        result: R = self.run([call], on_progress)[0].result()
        return result

    def run(self, calls: Sequence[Call[Any]], on_step: OnStep | None = None) -> list[Future[Any]]:
        """Queue calls together, so that writes to one session share a commit."""
        checked = list(map(_checked, calls)) if self._check_params else calls
        futures: list[Future[Any]] = [Future() for _ in calls]
        with self._submitting:
            for call, future in zip(checked, futures, strict=True):
                self._waiting[number := next(self._numbers)] = future, on_step
                self._engine.submit(number, number, call, size=0)
            self._engine.run_submitted(may_block=True)
        return futures

    def wait_for_room(self) -> None:
        """A future always has room."""

    def encode(self, job: Job, result: Any) -> Any:
        return result

    def deliver(self, jobs: Sequence[Job], outcomes: Sequence[Any]) -> None:
        for job, outcome in zip(jobs, outcomes, strict=True):
            future, _ = self._waiting.pop(job.number)
            if isinstance(outcome, SidecarError):
                future.set_exception(outcome)
            else:
                future.set_result(outcome)

    def announce(self, notice: Notice) -> None:
        """No command outlives its call, so none hears a notice."""

    def progress(self, job: Job) -> AbstractContextManager[OnStep]:
        return nullcontext(self._waiting[job.number][1] or (lambda *_: None))


def _checked(call: Call[R]) -> Call[R]:
    from agent_sidecar_protocol.converter import converter, from_wire  # slow to load

    return from_wire(converter.unstructure(call), type(call))
