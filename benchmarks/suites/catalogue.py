"""Listing and searching 10,000 sessions, against 100."""

import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from ..driver import Driver
from ..measure import Figure, medians, seconds

FEW, MANY = 100, 10_000
WORK = {
    "a page of the list": ("session/list", {"limit": 50}),
    "a search for a rare word": ("session/search", {"query": "quokka"}),
}


def run(folder: Path) -> Iterator[Figure]:
    with ExitStack() as stack:
        sidecars = [stack.enter_context(_library(folder / str(n), n)) for n in (MANY, FEW)]
        for work, (method, params) in WORK.items():
            calls = [partial(sidecar.call, method, **params) for sidecar in sidecars]
            many, few = medians(*(partial(seconds, call) for call in calls), rounds=51)
            measured = f"{many * 1000:.1f} ms and {few * 1000:.1f} ms"
            yield Figure(
                f"{work}, {MANY:,} sessions against {FEW}", measured, many / few, at_most=3
            )


def _library(data_dir: Path, count: int) -> Driver:
    """A sidecar that has indexed `count` sessions: copies of one, and one with the rare word."""
    with Driver.sidecar(data_dir) as sidecar:
        for session, word in {"common": "test", "rare": "quokka"}.items():
            sidecar.call("session/open", session=session, title="Fix the flaky test")
            payloads = (
                {"role": "user", "content": f"look at {word} number {n}"} for n in range(10)
            )
            events = [{"type": "message", "payload": payload} for payload in payloads]
            sidecar.call("event/append", session=session, events=events)
    sessions = data_dir / "agentSessionData"
    for number in range(count - 2):
        shutil.copytree(sessions / "common", sessions / f"copy-{number}")
    time.sleep(2)  # until then, the catalogue does not trust a file's modification time
    sidecar = Driver.sidecar(data_dir)
    assert len(sidecar.call("session/search", query="quokka")["hits"]) == 1
    return sidecar
