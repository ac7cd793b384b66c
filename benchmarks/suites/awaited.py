"""One durable write at a time, against the peers."""

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ..contest import Contender, awaited, growth
from ..driver import Driver
from ..measure import Figure, medians
from ..peers import node_sidecar
from ..peers.in_process import InProcess
from ..workloads import small_writes

WRITES = 200


def run(folder: Path) -> Iterator[Figure]:
    with (
        node_sidecar(folder / "a") as node,
        Driver.sidecar(folder / "ours") as sidecar,
        InProcess(folder / "b") as in_process,
    ):
        ours, a, b = medians(*(partial(_median, one) for one in (sidecar, node, in_process)))
    for peer, theirs, target in ("A", a, 1), ("B", b, 2):
        yield Figure(
            f"Speed of the median awaited write, against {peer}",
            f"{ours * 1e3:.2f} ms and {theirs * 1e3:.2f} ms",
            theirs / ours,
            at_least=target,
        )
    yield from growth(
        f"{WRITES * 10:,} awaited writes against {WRITES}",
        folder,
        lambda sidecar, scale: sum(awaited(sidecar, partial(small_writes, count=WRITES * scale))),
    )


def _median(contender: Contender) -> float:
    return statistics.median(awaited(contender, partial(small_writes, count=WRITES)))
