"""What it costs to make each token of an answer durable."""

import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from agent_sidecar_protocol.client import Sidecar

from ..measure import Figure

TOKENS_A_SECOND = 100
TOKENS = [f" word{number % 97}" for number in range(500)]
ANSWERS = 4


def run(folder: Path) -> Iterator[Figure]:
    sidecar_share, host_share = _record(folder / "streamed", TOKENS)
    _record(folder / "plain", ["".join(TOKENS)])
    yield Figure(
        f"Share of a core that streaming {TOKENS_A_SECOND} tokens a second takes, both processes",
        f"{sidecar_share:.3f} in the sidecar and {host_share:.3f} in the host",
        sidecar_share + host_share,
        at_most=0.1,
    )
    streamed, plain = (_size(folder / name) for name in ("streamed", "plain"))
    yield Figure(
        f"Size of a closed session of {ANSWERS} streamed answers, against one without deltas",
        f"{streamed / 1e3:.0f} kB and {plain / 1e3:.0f} kB",
        streamed / plain,
        at_most=1.2,
    )


def _record(data_dir: Path, pieces: list[str]) -> tuple[float, float]:
    """The share of a core that the sidecar and this process took meanwhile."""
    with Sidecar(data_dir=data_dir) as sidecar, sidecar.session("s") as session:
        with session.turn("Warm up.") as turn, turn.assistant() as reply:
            reply.write("Ready.")
        processes = psutil.Process(sidecar.pid), psutil.Process()
        before, start = [sum(one.cpu_times()[:2]) for one in processes], time.perf_counter()
        for _ in range(ANSWERS):
            with session.turn("Go on.") as turn, turn.assistant() as reply:
                began = time.perf_counter()
                for number, piece in enumerate(pieces):
                    time.sleep(max(0, began + number / TOKENS_A_SECOND - time.perf_counter()))
                    reply.write(piece)
        took = time.perf_counter() - start
        after = [sum(one.cpu_times()[:2]) for one in processes]
    return (after[0] - before[0]) / took, (after[1] - before[1]) / took


def _size(data_dir: Path) -> int:
    return sum(path.stat().st_size for path in data_dir.rglob("session.db*"))
