"""Forks: their time against B's copy and remap and against the parent's size, and their disk."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .. import xfs
from ..contest import growth
from ..driver import Driver, encode
from ..libraries import add_session
from ..measure import MB, Figure, medians, seconds
from ..peers.in_process import InProcess
from ..workloads import conversation, edit_requests

TURNS = 1000
FORKS = 50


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
    yield _first_turn(folder / "first-turn")
    yield from _shared_blocks(folder)


def _first_turn(data_dir: Path) -> Figure:
    with Driver.sidecar(data_dir) as sidecar:
        for session, turns in ("long", 10_000), ("short", 1000):
            sidecar.open(session)
            sidecar.pipeline(encode(conversation(session, turns)))

        def fork(session: str) -> float:
            call = partial(sidecar.call, "session/fork", session=session, throughTurnId="turn-0")
            return seconds(call)

        long, short = medians(partial(fork, "long"), partial(fork, "short"), rounds=21)
    return Figure(
        "A fork through turn 1 of 100,000 events against 10,000",
        f"{long * 1e3:.1f} ms and {short * 1e3:.1f} ms",
        long / short,
        at_most=2,
    )


def _shared_blocks(folder: Path) -> Iterator[Figure]:
    """A fork drops usage events and renumbers the rest, so with them it shares less."""
    for has_usage in False, True:
        try:
            with xfs.mounted(folder / f"xfs-{has_usage}") as disk:
                size, used = _fork_many(disk, has_usage)
        except xfs.Unavailable as reason:
            print(f"Forks on XFS are not measured: {reason}", file=sys.stderr)
            return
        work = f"Disk of a session and {FORKS} forks on XFS, against the session"
        measured = f"{used / MB:.1f} MB and {size / MB:.1f} MB"
        if has_usage:
            yield Figure(f"{work}, with usage in each turn", measured, used / size)
        else:
            yield Figure(work, measured, used / size, at_most=60 * MB / size)


def _fork_many(disk: xfs.Disk, has_usage: bool) -> tuple[int, int]:
    """The bytes that the session takes alone, and with its forks."""
    empty = disk.used()
    serve = [sys.executable, "-m", "agent_sidecar", "serve", "--data-dir", str(disk.path / "data")]
    with Driver([*disk.launcher, *serve]) as sidecar:
        sidecar.open("s")
        sidecar.pipeline(encode(conversation("s", 300, result_bytes=64_000, has_usage=has_usage)))
        sidecar.call("session/close", session="s")
        size = disk.used() - empty
        for _ in range(FORKS):
            sidecar.call("session/fork", session="s")
    return size, disk.used() - empty


def _mapping(turns: int) -> dict[str, str]:
    return {f"turn-{number}": f"forked-{number}" for number in range(turns)}


def _fork(sidecar: Driver, scale: int) -> float:
    sidecar.open("s")
    mapping = _mapping(TURNS * scale)
    return seconds(lambda: sidecar.call("session/fork", session="s", turnIdMapping=mapping))
