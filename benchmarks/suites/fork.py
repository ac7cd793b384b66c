"""Forking a long session with an edit in each turn, against B's copy and remap."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ..contest import growth
from ..driver import Driver
from ..libraries import add_session
from ..measure import Figure, medians, seconds
from ..peers.in_process import InProcess
from ..workloads import edit_requests

TURNS = 1000


def run(folder: Path) -> Iterator[Figure]:
    add_session(folder / "ours", "s", TURNS)
    with Driver.sidecar(folder / "ours") as sidecar, InProcess(folder / "b") as in_process:
        in_process.open("s")
        with in_process.db:
            in_process.pipeline(in_process.prepare(edit_requests("s", TURNS)))

        def copy_and_remap() -> float:
            taken = seconds(partial(in_process.fork, folder / "fork.db", _mapping(TURNS)))
            (folder / "fork.db").unlink()
            return taken

        ours, theirs = medians(partial(_fork, sidecar, 1), copy_and_remap)
    yield Figure(
        f"Speed of forking {TURNS:,} turns with an edit each, against B",
        f"{ours * 1e3:.0f} ms and {theirs * 1e3:.0f} ms",
        theirs / ours,
        at_least=5,
    )
    yield from growth(
        f"Forking {TURNS * 10:,} turns against {TURNS:,}",
        folder,
        _fork,
        seed=lambda data_dir, scale: add_session(data_dir, "s", TURNS * scale),
    )


def _mapping(turns: int) -> dict[str, str]:
    return {f"turn-{number}": f"forked-{number}" for number in range(turns)}


def _fork(sidecar: Driver, scale: int) -> float:
    sidecar.open("s")
    mapping = _mapping(TURNS * scale)
    return seconds(lambda: sidecar.call("session/fork", session="s", turnIdMapping=mapping))
