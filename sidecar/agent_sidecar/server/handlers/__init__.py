"""Thin handlers: one module for each module of declarations, loaded when first needed.

Validation, ordering, transactions and error codes are the dispatcher's work, not theirs.
"""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import attrs

from agent_sidecar_protocol import Call

from ...store.database import Database

if TYPE_CHECKING:
    from ..context import Context

C = TypeVar("C", bound=Call[Any])


@attrs.frozen
class Handler:
    function: Callable[[Any, Any], Any]
    transactional: bool
    slow: bool
    also_uses: Callable[[Any], list[str]] | None = None


_handlers: dict[type[Call[Any]], Handler] = {}


def in_transaction(
    call: type[C], *, slow: bool = False
) -> Callable[[Callable[[Database, C], Any]], None]:
    """For a call that only touches its open session's database, and so can share a commit.

    It may be run again if the commit fails. `slow` keeps it off the dispatching thread.
    """
    return lambda function: _handlers.__setitem__(call, Handler(function, True, slow))


def on_worker(
    call: type[C], *, also_uses: Callable[[C], list[str]] | None = None
) -> Callable[[Callable[["Context", C], Any]], None]:
    """For any other call. `also_uses` names further sessions whose order it takes part in."""
    return lambda function: _handlers.__setitem__(call, Handler(function, False, True, also_uses))


def handler_for(call: type[Call[Any]]) -> Handler:
    if call not in _handlers:
        importlib.import_module(f"{__name__}.{call.__module__.rpartition('.')[2]}")
    return _handlers[call]
