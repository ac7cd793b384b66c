"""What a handler that runs on a worker is given. It knows nothing of how the call came."""

from collections.abc import Callable
from typing import NamedTuple

from ..sessions.storage import Storage
from .state import EngineState


class Context(NamedTuple):
    """The storage, progress reporting and cancellation for one call."""

    state: EngineState
    number: int
    """The call's place among all those received."""
    on_step: Callable[[str, float], None]

    @property
    def storage(self) -> Storage:
        return self.state.storage

    def step(self, message: str, fraction: float) -> None:
        """Report progress. Raises if the call was cancelled."""
        self.on_step(message, fraction)

    def protect(self, session: str) -> str:
        """Record that this call made or opened a session, so that earlier clean-ups spare it."""
        self.state.kept_by[session] = self.number
        return session

    def is_kept_since(self, session: str) -> bool:
        return self.state.kept_by.get(session, 0) > self.number
