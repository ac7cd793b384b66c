"""Timing the same requests on any contender, and the sidecar at ten times the work."""

import itertools
import statistics
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from .driver import Driver, Request
from .measure import MB, Figure, seconds, with_peak_memory
from .peers.in_process import InProcess

Contender = Driver | InProcess
Workload = Callable[[str], Iterable[Request]]
"""The requests for the session that it is given."""

_names = (f"session-{number}" for number in itertools.count())


def pipelined(contender: Contender, workload: Workload) -> float:
    """Seconds until the last reply, in a new session."""
    prepared = _prepare(contender, workload)
    return seconds(lambda: contender.pipeline(prepared))


def awaited(contender: Contender, workload: Workload) -> list[float]:
    """Seconds of each request, sent once the one before is answered, in a new session."""
    return [seconds(lambda one=one: contender.send(one)) for one in _prepare(contender, workload)]


def _prepare(contender: Contender, workload: Workload) -> list:
    contender.open(session := next(_names))
    return contender.prepare(workload(session))


def growth(
    work: str,
    folder: Path,
    trial: Callable[[Driver, int], float],
    *,
    rounds: int = 3,
    seed: Callable[[Path, int], object] = lambda data_dir, scale: None,
) -> Iterator[Figure]:
    """`trial(sidecar, scale)` gives seconds. Each scale has a process, so its memory is its own."""
    for scale in 10, 1:
        seed(folder / str(scale), scale)
    with Driver.sidecar(folder / "10") as large, Driver.sidecar(folder / "1") as small:

        def measure(sidecar: Driver, scale: int) -> tuple[float, int]:
            return with_peak_memory(lambda: trial(sidecar, scale), sidecar.process.pid)

        results = [(*measure(large, 10), *measure(small, 1)) for _ in range(rounds)]
    long, more, short, less = zip(*results, strict=True)
    yield from growth_figures(
        work, (statistics.median(long), statistics.median(short)), (max(more), max(less))
    )


def growth_figures(
    work: str, times: tuple[float, float], memory: tuple[float, float]
) -> Iterator[Figure]:
    (long, short), (more, less) = times, memory
    # Linear time gives 10, and noise falls on both sides of that. Quadratic time gives 100.
    measured = f"{long * 1e3:,.1f} ms and {short * 1e3:,.1f} ms"
    yield Figure(f"{work}: time", measured, long / short, at_most=15, checks_growth=True)
    measured = f"{more / MB:.0f} MB and {less / MB:.0f} MB"
    yield Figure(f"{work}: peak memory", measured, more / less, at_most=10, checks_growth=True)
