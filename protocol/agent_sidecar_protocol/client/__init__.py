"""A typed client that spawns the sidecar and restarts it if it dies, with scopes for hosts."""

from ._async import AsyncSidecar
from ._blocking import Sidecar
from ._connection import SidecarDied
from ._recording.awaitable import AsyncReply, AsyncSession, AsyncToolCall, AsyncTurn
from ._recording.sessions import Session
from ._recording.turns import Reply, ToolCall, Turn

__all__ = [
    "AsyncReply",
    "AsyncSession",
    "AsyncSidecar",
    "AsyncToolCall",
    "AsyncTurn",
    "Reply",
    "Session",
    "Sidecar",
    "SidecarDied",
    "ToolCall",
    "Turn",
]
