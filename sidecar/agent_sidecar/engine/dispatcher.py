"""The engine itself: it takes calls from one front door, orders them and runs them."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import Any

import agent_sidecar_protocol as wire
from agent_sidecar_protocol import Call, Hook

from ..sessions.storage import Storage
from .errors import cancelled
from .failed_writes import FailedWrites
from .front_door import FrontDoor, HostHooks
from .handlers import handler_for
from .jobs import Job, RequestId
from .periodic import PeriodicTasks
from .runner import Runner
from .scheduler import Scheduler
from .state import EngineState

_WORKERS = 24
_SMALL_CALL_BYTES = 256 * 1024
_JOB_OVERHEAD_BYTES = 512


class Engine:
    """One thread at a time submits calls, and then has them run with `run_submitted`."""

    def __init__(
        self,
        door: FrontDoor,
        root: Path,
        host_name: str | None,
        failed_writes: FailedWrites,
        hooks: HostHooks | None = None,
    ) -> None:
        self._state = EngineState(Storage(root, host_name), failed_writes, door.announce)
        self._runner = Runner(self._state, door)
        self._workers = ThreadPoolExecutor(_WORKERS)
        self._scheduler = Scheduler(self._runner.run, self._workers)
        self._periodic = PeriodicTasks(self._state.storage)
        self._periodic_lock = threading.Lock()
        if hooks:
            self._install(hooks)

    def submit(self, request: RequestId | None, number: int, call: Call[Any], size: int) -> None:
        """Queue a call. `request` is None for a notified write, and `number` must count up."""
        self._scheduler.submit(self._job(request, number, call, size))

    def run_submitted(self, *, may_block: bool = False) -> None:
        """Run the small calls on this thread, or with `may_block` any. Workers take the rest."""
        self._scheduler.run_submitted(may_block)

    def cancel(self, request: RequestId) -> None:
        if job := self._scheduler.cancel(request):
            self._runner.answer([job], [cancelled()])

    def is_asking_about(self, session: str | None) -> bool:
        """Whether a hook about this session awaits the host's answer."""
        return self._scheduler.is_asking_about(session)

    def offer_content_folder(self) -> Path:
        """Where the host may put the files that its calls name. It goes with this process."""
        return self._state.storage.data_dir.presence.offer_incoming()

    def tick(self) -> None:
        """Do the upkeep that is due. Call it a few times a second."""
        # Load what every host needs. On the dispatching thread, that would hold up other calls.
        for everyday in wire.ListSessions, wire.CreateTurn, wire.AppendEvents:
            handler_for(everyday)
        with self._periodic_lock:
            self._periodic.tick()
            if self._periodic.sandboxes_are_due():
                self._scheduler.submit_own(self._job(None, 0, wire.ExpireSandboxes(), 0))

    def close(self) -> None:
        """Wait until every accepted call is done, and close the sessions. It may be repeated."""
        self._scheduler.wait_until_empty()
        with self._periodic_lock:
            self._state.close()

    def _job(self, request: RequestId | None, number: int, call: Call[Any], size: int) -> Job:
        handler = handler_for(type(call))
        session, others = handler.queues(call)
        slow = size > _SMALL_CALL_BYTES or handler.is_slow(call)
        job = Job(request, number, call, handler, session, others, size + _JOB_OVERHEAD_BYTES, slow)
        if handler.ask_first and self._state.ask_will_delete:
            job.hook = partial(handler.ask_first, self._state, call)
        return job

    def _install(self, hooks: HostHooks) -> None:
        def answer_to(hook: Hook[Any], seconds: float, on_wait: Callable[[], None]) -> Any:
            with self._scheduler.awaiting_host():
                return hooks.requests.answer_to(hook, seconds, on_wait)

        def ask_will_delete(session: str) -> Future[Any]:
            assert hooks.will_delete_seconds is not None
            return hooks.requests.ask(wire.WillDelete(session=session), hooks.will_delete_seconds)

        def await_will_delete(session: str) -> None:
            with self._scheduler.awaiting_host():
                wait([ask_will_delete(session)])

        for given in hooks.sandbox_providers:
            from agent_sidecar_protocol.converter import from_wire

            from ..sandboxes.host_provider import HostedProvider  # few hosts have any

            declared = from_wire(given, wire.HostProvider)
            self._state.providers[declared.provider] = HostedProvider(declared, answer_to)
        if hooks.will_delete_seconds is not None:
            self._state.ask_will_delete = ask_will_delete
            self._state.storage.will_delete = await_will_delete
