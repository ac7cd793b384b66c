"""What a rewind of one turn costs in a large session, in bytes and in time."""

import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ..driver import Driver
from ..measure import MB, Figure, medians, seconds
from ..workloads import edit_params, size_on_disk

REWINDS = 10
EVENTS, EVENTS_A_TURN = 10_000, 100


def run(folder: Path) -> Iterator[Figure]:
    with Driver.sidecar(folder / "disk") as sidecar:
        sidecar.open("s")
        content = random.Random(0).randbytes(5 * MB)
        sidecar.call("fileEdit/store", **edit_params("s", 0, b"", content))
    before = size_on_disk(folder / "disk")
    with Driver.sidecar(folder / "disk") as sidecar:
        sidecar.open("s")
        for _ in range(REWINDS):
            _rewind(sidecar)
    after = size_on_disk(folder / "disk")
    yield Figure(
        f"Size of a 5 MB session after {REWINDS} one-turn rewinds",
        f"{after / MB:.2f} MB and {before / MB:.2f} MB",
        after / before,
        at_most=1.05,
    )

    with Driver.sidecar(folder / "large") as large, Driver.sidecar(folder / "small") as small:
        _fill(large, EVENTS * 10)
        _fill(small, EVENTS)
        long, short = medians(partial(_rewind, large), partial(_rewind, small))
    yield Figure(
        f"Rewinding one turn of {EVENTS * 10:,} events against {EVENTS:,}",
        f"{long * 1e3:.1f} ms and {short * 1e3:.1f} ms",
        long / short,
        at_most=2,
    )


def _message(turn: str) -> dict[str, object]:
    return {"type": "message", "turnId": turn, "payload": {"role": "user", "content": "hi " * 60}}


def _fill(sidecar: Driver, events: int) -> None:
    sidecar.open("s")
    for turn in range(events // EVENTS_A_TURN):
        sidecar.call("event/append", session="s", events=[_message(str(turn))] * EVENTS_A_TURN)


def _rewind(sidecar: Driver) -> float:
    sidecar.call("event/append", session="s", events=[_message("retry")])
    return seconds(
        lambda: sidecar.call("session/rewind", session="s", turnId="retry", at="start", files=False)
    )
