"""Resident memory when idle, against C, and with many sessions open; and the time to open them."""

import compileall
import io
import shutil
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from ..contest import growth
from ..driver import Driver, encode
from ..libraries import add_small_sessions
from ..measure import MB, Figure, medians, resident, seconds
from ..peers import empty_pygls
from ..workloads import edit_requests, small_writes

SESSIONS = 1000
RELEASE = "690a4f4"

_START = """
import runpy, sys
sys.path[:0] = {!r}
import agent_sidecar
assert agent_sidecar.__file__.startswith(sys.path[0])
runpy.run_module("agent_sidecar", run_name="__main__")
"""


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
    yield from _against_the_release(folder / "opening")
    yield from growth(
        f"Opening and reading {SESSIONS * 10:,} sessions against {SESSIONS:,}",
        folder,
        _open_and_read,
        rounds=1,
        seed=lambda data_dir, scale: add_small_sessions(data_dir, SESSIONS * scale),
    )


def _against_the_release(folder: Path) -> Iterator[Figure]:
    """Each runs in a new process every time, on sessions that it wrote itself."""
    if (code := _released_code(folder / "code")) is None:
        print(f"opening is not compared: git's history lacks {RELEASE}", file=sys.stderr)
        return

    def released(data_dir: Path) -> Driver:
        return Driver(
            [sys.executable, "-c", _START.format(code), "serve", "--data-dir", str(data_dir)]
        )

    def trial(spawn: Callable[[Path], Driver], data_dir: Path) -> float:
        with spawn(data_dir) as sidecar:
            sidecar.open("0")  # loads the code
            sidecar.call("turn/list", session="0")
            sidecar.call("session/close", session="0")
            return _open_and_read(sidecar, 1)

    contenders = {folder / "released": released, folder / "ours": Driver.sidecar}
    for data_dir, spawn in contenders.items():
        with spawn(data_dir) as sidecar:
            sidecar.open("0")
            sidecar.pipeline(encode(edit_requests("0", 1)))
        sessions = data_dir / "agentSessionData"
        for number in range(1, SESSIONS):
            shutil.copytree(sessions / "0", sessions / str(number))
    before, now = medians(
        *(partial(trial, spawn, data_dir) for data_dir, spawn in contenders.items()), rounds=5
    )
    yield Figure(
        f"Opening and reading {SESSIONS:,} sessions, against {RELEASE}",
        f"{now * 1e3:,.0f} ms and {before * 1e3:,.0f} ms",
        before / now,
        at_least=2,
    )


def _released_code(folder: Path) -> list[str] | None:
    """Its import path, or None where the history lacks it."""
    packages = "sidecar", "protocol"
    command = ["git", "archive", RELEASE, *packages]
    archive = subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, check=False
    )
    if archive.returncode:
        return None
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(folder, filter="data")
    compileall.compile_dir(folder, quiet=1)
    return [str(folder / package) for package in packages]


def _open_and_read(sidecar: Driver, scale: int) -> float:
    frames = encode(
        (method, {"session": str(number)})
        for number in range(SESSIONS * scale)
        for method in ("session/open", "turn/list")
    )
    return seconds(lambda: sidecar.pipeline(frames))
