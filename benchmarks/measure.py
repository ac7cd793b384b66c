"""Figures, and a fair way to take them on a noisy machine."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    work: str
    measured: str
    ratio: float
    at_least: float = 0
    at_most: float = math.inf

    @property
    def is_met(self) -> bool:
        return self.at_least <= self.ratio <= self.at_most

    @property
    def target(self) -> str:
        return f"≥ {self.at_least:g}" if self.at_least else f"≤ {self.at_most:g}"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def medians(*contenders: Callable[[], float], rounds: int = 7) -> list[float]:
    """Contenders take turns, so that a slow spell of the machine falls on all of them."""
    results = [[contender() for contender in contenders] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]
