"""How long work tells of its progress and hears that it is no longer wanted."""

from typing import Protocol


class Task(Protocol):
    def step(self, message: str, fraction: float) -> None:
        """Report progress. Raises if the work was cancelled, so call it only where that is safe."""
