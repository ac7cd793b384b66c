"""The same calls without a wire, one at a time in this process: what the command line runs on."""

import itertools
from collections.abc import Callable
from typing import Self, TypeVar

from agent_sidecar_protocol import Call, Idle
from agent_sidecar_protocol.converter import converter, from_wire

from ..sessions import recovery
from ..sessions.data_dir import resolve
from ..sessions.host import Host
from ..store.failures import explained
from .context import Context
from .handlers import handler_for

R = TypeVar("R")


class LocalSidecar:
    def __init__(self, data_dir: str | None, name: str = "agent-sidecar") -> None:
        self._host = Host(resolve(data_dir), name)
        self._numbers = itertools.count(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._host.close()

    def call(self, call: Call[R], on_progress: Callable[[str, float], None] | None = None) -> R:
        params = from_wire(converter.unstructure(call), type(call))
        handler = handler_for(type(call))
        result: R
        with explained():
            recovery.settle(self._host)
            if handler.transactional:
                session, _ = handler.queues(params)
                assert session is not None
                with self._host.sessions.transaction(session, write=call.writes) as db:
                    result = handler.function(db, params)
            else:
                context = Context(
                    self._host,
                    next(self._numbers),
                    on_step=on_progress or (lambda *_: None),
                    announce=lambda _: None,
                    take_failures=lambda: Idle(failures=[]),  # each call raises its own
                )
                result = handler.function(context, params)
        return result
