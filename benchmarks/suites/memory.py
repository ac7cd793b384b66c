"""Resident memory when idle, against C, and with many sessions open."""

import time
from collections.abc import Iterator
from pathlib import Path

from ..contest import growth
from ..driver import Driver, encode
from ..libraries import add_small_sessions
from ..measure import MB, Figure, resident, seconds
from ..peers import empty_pygls
from ..workloads import small_writes

SESSIONS = 1000


def run(folder: Path) -> Iterator[Figure]:
    add_small_sessions(folder / "ours", SESSIONS)
    with Driver.sidecar(folder / "ours") as sidecar, empty_pygls() as floor:
        sidecar.open("0")
        time.sleep(1)  # whatever loads in the background counts too
        idle, theirs = resident(sidecar.process.pid), resident(floor.process.pid)
        _open_and_read(sidecar, 1)
        sidecar.pipeline(encode(next(small_writes(str(n), 1)) for n in range(SESSIONS)))
        busy = resident(sidecar.process.pid)
    yield Figure(
        "Resident memory when idle with one session, against C's plus 15 MB",
        f"{idle / MB:.1f} MB and {theirs / MB:.1f} + 15 MB",
        idle / (theirs + 15 * MB),
        at_most=1,
    )
    yield Figure(
        f"Resident memory with {SESSIONS:,} sessions open, read and written, against 150 MB",
        f"{busy / MB:.0f} MB",
        busy / (150 * MB),
        at_most=1,
    )
    yield from growth(
        f"Opening and reading {SESSIONS * 10:,} sessions against {SESSIONS:,}",
        folder,
        _open_and_read,
        rounds=1,
        seed=lambda data_dir, scale: add_small_sessions(data_dir, SESSIONS * scale),
    )


def _open_and_read(sidecar: Driver, scale: int) -> float:
    frames = encode(
        (method, {"session": str(number)})
        for number in range(SESSIONS * scale)
        for method in ("session/open", "turn/list")
    )
    return seconds(lambda: sidecar.pipeline(frames))
