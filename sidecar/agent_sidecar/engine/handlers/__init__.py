"""Thin handlers: one module for each module of declarations, loaded when first needed.

Validation, ordering, transactions and error codes are the dispatcher's work, not theirs.
A module here loads on the dispatching thread, so its handlers import large features as they run.
"""

import importlib
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

from agent_sidecar_protocol import Call

from ...store.database import Database
from ..context import Context
from ..state import EngineState

C = TypeVar("C", bound=Call[Any])


Queues = tuple[str | None, Sequence[str]]
"""The session whose queue a call joins, and further ones in whose order it takes part."""

AskFirst = Callable[[EngineState, Any], Future[Any] | None]
"""Sends a hook before a call runs, and returns its answer; or None, if there is nothing to ask."""


class SideQueue(str):
    """The name of a queue for calls that may take long, such as those of a sandbox's provider.

    Such a call runs after the earlier calls of the sessions that it names. No later call waits for
    it, except those in the same queue and `sidecar/whenIdle`.
    """


IMPORTS = SideQueue("\0imports")
"""An import names no session, so it runs after all that was sent before it."""


def _own_session(params: Any) -> Queues:
    return getattr(params, "session", None), ()


def after_everything(params: Any) -> Queues:
    """For a call that reaches from its session into others, which are not known beforehand."""
    return None, [params.session]


def session_or_subagents(params: Any) -> Queues:
    """For a call that reaches into other sessions only if it is to take in the subagents."""
    return after_everything(params) if params.subagents else _own_session(params)


class Handler(NamedTuple):
    function: Callable[[Any, Any], Any]
    transactional: bool
    slow: bool | Callable[[Any], bool]
    queues: Callable[[Any], Queues] = _own_session
    ask_first: AskFirst | None = None

    def is_slow(self, params: Any) -> bool:
        return self.slow(params) if callable(self.slow) else self.slow


_handlers: dict[type[Call[Any]], Handler] = {}


def in_transaction(
    call: type[C], *, slow: bool | Callable[[C], bool] = False
) -> Callable[[Callable[[Database, C], Any]], None]:
    """For a call that only touches its open session's database, and so can share a commit.

    It may be run again if the commit fails. `slow` keeps it off the dispatching thread.
    """
    return lambda function: _handlers.__setitem__(call, Handler(function, True, slow))


def on_worker(
    call: type[C],
    *,
    queues: Callable[[C], Queues] = _own_session,
    ask_first: AskFirst | None = None,
) -> Callable[[Callable[[Context, C], Any]], None]:
    """For any other call."""
    return lambda function: _handlers.__setitem__(
        call, Handler(function, False, True, queues, ask_first)
    )


def handler_for(call: type[Call[Any]]) -> Handler:
    if call not in _handlers:
        importlib.import_module(f"{__name__}.{call.__module__.rpartition('.')[2]}")
    return _handlers[call]
