"""What a handler that runs on a worker is given. It knows nothing of how the call came."""

from collections.abc import Callable

import attrs

from ..sessions.storage import Storage
from .features import Features


@attrs.frozen
class Context:
    """The storage, progress reporting and cancellation for one call."""

    features: Features
    number: int
    """The call's place among all those received."""
    on_step: Callable[[str, float], None]

    @property
    def storage(self) -> Storage:
        return self.features.storage

    def step(self, message: str, fraction: float) -> None:
        """Report progress. Raises if the call was cancelled."""
        self.on_step(message, fraction)

    def keep(self, session: str) -> str:
        """Shield a session from a clean-up that was sent earlier, and so could not list it."""
        self.features.kept_by[session] = self.number
        return session

    def is_kept_since(self, session: str) -> bool:
        return self.features.kept_by.get(session, 0) > self.number
