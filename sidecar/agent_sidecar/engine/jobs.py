"""A call that has been accepted and not yet answered."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

import attrs

from agent_sidecar_protocol import Call

from .handlers import Handler

RequestId = int | str


@attrs.define(eq=False)
class Job:
    id: RequestId | None
    """None for a notification."""
    number: int
    """Its place among all the messages received."""
    params: Call[Any]
    handler: Handler
    session: str | None
    """The name of its queue: a session, a `SideQueue`, or None for calls about no session."""
    other_sessions: Sequence[str]
    size: int
    slow: bool
    """Whether it must keep off the dispatching thread."""
    hook: Callable[[], Future[Any] | None] | None = None
    """Sends a hook before the job runs. The host's calls on the session are served meanwhile."""
    awaited_queues: int = 0
    alone: bool = False
    """Whether it needs a transaction of its own."""
    started: bool = False
    cancelled: bool = False
    finished: bool = False
