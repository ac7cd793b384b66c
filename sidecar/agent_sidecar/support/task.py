"""How long work tells of its progress and hears that it is no longer wanted."""

from typing import Protocol


class Task(Protocol):
    def step(self, message: str, fraction: float) -> None:
        """Report progress. Raises if the work was cancelled, so call it only where that is safe."""


class _Unwatched:
    def step(self, message: str, fraction: float) -> None:
        pass


UNWATCHED: Task = _Unwatched()
"""For work that no one can see or cancel."""
