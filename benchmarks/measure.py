"""Figures, and a fair way to take them on a noisy machine."""

import math
import statistics
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import psutil

MB = 1_000_000


@dataclass(frozen=True)
class Figure:
    work: str
    measured: str
    ratio: float
    at_least: float = 0
    at_most: float = math.inf
    checks_growth: bool = False
    """It sets the sidecar against itself at a tenth of the work."""

    @property
    def has_target(self) -> bool:
        return self.at_least > 0 or self.at_most < math.inf

    @property
    def is_met(self) -> bool:
        return self.at_least <= self.ratio <= self.at_most

    @property
    def margin(self) -> float:
        """How many times better than the target."""
        return self.ratio / self.at_least if self.at_least else self.at_most / self.ratio

    @property
    def target(self) -> str:
        if not self.has_target:
            return ""
        return f"≥ {self.at_least:g}" if self.at_least else f"≤ {self.at_most:g}"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def resident(pid: int) -> int:
    return psutil.Process(pid).memory_info().rss


def seconds_and_memory(work: Callable[[], object], pid: int) -> tuple[float, int]:
    return with_peak_memory(lambda: seconds(work), pid)


def with_peak_memory(measure: Callable[[], float], pid: int) -> tuple[float, int]:
    """With the peak resident bytes of a process meanwhile, sampled every 10 ms."""
    samples, done = [resident(pid)], threading.Event()

    def sample() -> None:
        while not done.wait(0.01):
            samples.append(resident(pid))

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        return measure(), max(samples)
    finally:
        done.set()
        sampler.join()


def medians(*contenders: Callable[[], float], rounds: int = 7) -> list[float]:
    """Contenders take turns, so that a slow spell of the machine falls on all of them."""
    results = [[contender() for contender in contenders] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]
