"""What a handler that runs on a worker can reach. It knows nothing of how the call came."""

from collections.abc import Callable

import attrs

from agent_sidecar_protocol import Idle, Notice

from ..sessions.host import Host


@attrs.frozen
class Context:
    """It is also the `Task` of long work."""

    host: Host
    number: int
    """The call's place among all those received."""
    on_step: Callable[[str, float], None]
    announce: Callable[[Notice], None]
    take_failures: Callable[[], Idle]

    def step(self, message: str, fraction: float) -> None:
        self.on_step(message, fraction)

    def keep(self, session: str) -> str:
        """Shield a session from a clean-up that was sent earlier, and so could not list it."""
        self.host.kept_by[session] = self.number
        return session

    def is_kept_since(self, session: str) -> bool:
        return self.host.kept_by.get(session, 0) > self.number
