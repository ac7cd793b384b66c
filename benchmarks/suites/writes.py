"""Pipelined durable small writes, against the peers."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ..contest import Contender, growth, pipelined
from ..driver import Driver
from ..measure import Figure, medians
from ..peers import node_sidecar
from ..peers.in_process import InProcess
from ..workloads import small_writes

WRITES = 5000
UNGROUPED_WRITES = 300
"""With a commit a write, the rate does not depend on the count."""


def run(folder: Path) -> Iterator[Figure]:
    with (
        node_sidecar(folder / "a") as node,
        Driver.sidecar(folder / "ours") as sidecar,
        InProcess(folder / "b") as in_process,
        InProcess(folder / "wal", journal="WAL") as with_wal,
    ):
        ours, a, b, wal = medians(
            partial(_rate, sidecar, WRITES),
            partial(_rate, node, WRITES),
            partial(_rate, in_process, UNGROUPED_WRITES),
            # Long enough for the log to be reused, which makes its syncs cheaper.
            partial(_rate, with_wal, WRITES // 2),
            rounds=15,
        )
    for peer, theirs, target in ("A", a, 2), ("B", b, 15), ("B with WAL", wal, 3):
        yield Figure(
            f"Pipelined durable 300-byte writes, against {peer}",
            f"{ours:,.0f}/s and {theirs:,.0f}/s",
            ours / theirs,
            at_least=target,
        )
    yield from growth(
        f"{WRITES * 10:,} pipelined writes against {WRITES:,}",
        folder,
        lambda sidecar, scale: pipelined(sidecar, partial(small_writes, count=WRITES * scale)),
    )


def _rate(contender: Contender, count: int) -> float:
    return count / pipelined(contender, partial(small_writes, count=count))
