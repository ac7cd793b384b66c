"""What exists once a host has initialized: its sessions, and the queues that serve them."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future, wait
from contextlib import suppress
from functools import partial
from typing import Any

import agent_sidecar_protocol as wire
from agent_sidecar_protocol import Call, Hook, SidecarError
from agent_sidecar_protocol.converter import from_wire

from ..sessions import data_dir, recovery
from ..sessions.host import Host
from ..store.failures import explained
from .handlers import handler_for
from .handshake import Hello
from .jobs import Job, MessageId
from .outbox import Outbox
from .progress import Notify, cancelled
from .questions import Questions
from .replies import Replies
from .runner import Runner
from .scheduler import Scheduler

_SMALL_CALL_BYTES = 256 * 1024
_JOB_OVERHEAD_BYTES = 512
_SWEEP_SECONDS = 3600
_EXPIRY_SECONDS = 60


class Service:
    def __init__(
        self,
        hello: Hello,
        data_dir_flag: str | None,
        *,
        outbox: Outbox,
        replies: Replies,
        questions: Questions,
        notify: Notify,
        workers: Executor,
    ) -> None:
        root = data_dir.resolve(data_dir_flag, hello.initialization_options.data_dir)
        self._host = Host(root, hello.host_name)
        for given in hello.initialization_options.sandbox_providers:
            from ..sandboxes.host_provider import HostedProvider

            declared = from_wire(given, wire.HostProvider)
            self._host.providers[declared.provider] = HostedProvider(declared, self._ask_host)
        if hello.answers_will_delete:
            self._host.will_delete = self._await_will_delete
        self._hello = hello
        self._outbox = outbox
        self._replies = replies
        self._questions = questions
        self._upkeep = threading.Lock()
        self._sweep_at = 0.0
        self._expire_at = time.monotonic() + _EXPIRY_SECONDS
        self.scheduler = Scheduler(Runner(self._host, outbox, replies, notify).run, workers)

    def job(self, request: MessageId | None, number: int, params: Call[Any], size: int) -> Job:
        handler = handler_for(type(params))
        session, others = handler.queues(params)
        slow = handler.slow or size > _SMALL_CALL_BYTES
        size += _JOB_OVERHEAD_BYTES
        job = Job(request, number, params, handler, session, others, size, slow)
        if params.method == "session/delete" and self._host.will_delete:
            job.hook = partial(self._ask_before_delete, params)
        return job

    def _ask_before_delete(self, params: Any) -> Future[Any] | None:
        """None where the deletion cannot go ahead. Its own run will then say why."""
        from ..sessions import deletion

        with suppress(SidecarError), explained():
            if deletion.reserve(self._host, params.session, permanent=params.permanent):
                return self._ask_will_delete(params.session)
        return None

    def _ask_will_delete(self, session: str) -> Future[Any]:
        seconds = self._hello.initialization_options.will_delete_timeout_ms / 1000
        return self._questions.ask(wire.WillDelete(session=session), seconds)

    def _await_will_delete(self, session: str) -> None:
        with self.scheduler.awaiting_host():
            wait([self._ask_will_delete(session)])

    def cancel(self, request: MessageId) -> None:
        if job := self.scheduler.cancel(request):
            self._outbox.send(self._replies.failure(job, cancelled()))

    def tick(self) -> None:
        with self._upkeep:
            self._host.sessions.close_idle_connections()
            if time.monotonic() >= self._sweep_at:
                self._sweep_at = time.monotonic() + _SWEEP_SECONDS
                recovery.settle(self._host)
                self._host.data_dir.presence.sweep()
                if self._host.data_dir.trash.exists():
                    from ..sessions import trash

                    trash.expire(self._host.data_dir)
            if time.monotonic() >= self._expire_at and self._host.data_dir.sandbox_file.exists():
                self._expire_at = time.monotonic() + _EXPIRY_SECONDS
                self.scheduler.submit_own(self.job(None, 0, wire.ExpireSandboxes(), 0))

    def _ask_host(self, hook: Hook[Any], seconds: float, on_wait: Callable[[], None]) -> Any:
        with self.scheduler.awaiting_host():
            return self._questions.answer_to(hook, seconds, on_wait)

    def finish(self, then: Callable[[], None]) -> None:
        """Once every accepted call is done, close the sessions."""

        def close() -> None:
            try:
                with self._upkeep:
                    self._host.close()
            finally:
                then()

        self.scheduler.when_empty(close)
