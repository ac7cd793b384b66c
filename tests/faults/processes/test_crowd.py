"""Eight sidecars at once on one data directory give only documented errors, and lose nothing."""

import json
import random
import shutil
import threading
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.harness import Refused, check, event, integrity
from tests.harness.process import PATIENCE

FORMATS = sorted((Path(__file__).parents[2] / "fixtures" / "formats").glob("v*.db"))
SIDECARS, STEPS = 8, 6
KEPT, CONTESTED = ["kept-0", "kept-1"], ["contested-0", "contested-1"]


def marks(session):
    return [one["payload"]["mark"] for one in session.events() if one["type"] == "mark"]


class Member:
    """One sidecar's part, and what it was promised."""

    def __init__(self, sidecar, name):
        self.sidecar, self.name = sidecar, name
        self.written, self.forks, self.counts = [], {}, Counter()

    def run(self, together):
        together.wait(PATIENCE)
        self.sidecar.initialize()
        for fixture in FORMATS:
            self.write(fixture.stem, fixture.stem)
        chance = random.Random(self.name)
        for step in range(STEPS):
            name = chance.choice(KEPT + CONTESTED)
            self.write(name, step)
            if chance.random() < 0.5:
                self.fork(name)
            if chance.random() < 0.7:
                refusal = self.sidecar.attempt("session/delete", session=chance.choice(CONTESTED))
                assert refusal in (None, Refused("busy"))
                self.counts["deletions refused as busy" if refusal else "deletions"] += 1
        assert b"Traceback" not in self.sidecar.log

    def write(self, name, step):
        session, mark = self.sidecar.open(name), f"{self.name}/{step}"
        session.append(event("mark", mark=mark))
        assert mark in marks(session), "nothing deletes an open session"
        session.call("session/close")
        self.written.append((name, mark))
        self.counts["writes"] += 1

    def fork(self, name):
        forked = self.sidecar.attempt("session/fork", session=name)
        if name in CONTESTED and forked == Refused("sessionNotFound"):
            self.counts["forks of a deleted session"] += 1
            return
        assert isinstance(forked, dict)
        own = {mark for session, mark in self.written if session == name and name in KEPT}
        self.forks[forked["session"]] = own
        self.counts["forks"] += 1


def surviving_marks(sidecar, name):
    """Those of the session, and of each of its namesakes in the trash."""
    found = []
    while (
        sidecar.call("session/info", session=name)
        or sidecar.attempt("session/undelete", session=name) is None
    ):
        session = sidecar.open(name, create=False)
        assert integrity(session.database) == []
        found += marks(session)
        session.call("session/close")
        shutil.move(session.folder, sidecar.data_dir / f"checked-{uuid.uuid4()}")
    return found


def crowd(start, data_dir, seed):
    for fixture in FORMATS:
        (folder := data_dir / "agentSessionData" / fixture.stem).mkdir(parents=True)
        shutil.copyfile(fixture, folder / "session.db")
    members = [Member(start(data_dir), f"{seed}.{number}") for number in range(SIDECARS)]
    together = threading.Barrier(SIDECARS)
    with ThreadPoolExecutor(SIDECARS) as threads:
        list(threads.map(lambda member: member.run(together), members))
    for member in members:
        member.sidecar.kill()

    judge = start(data_dir).initialize()
    assert judge.call("session/list")["unreadable"] == []
    for fixture in FORMATS:
        reads = json.loads(fixture.with_suffix(".json").read_bytes())
        unchanged = [row for row in reads if row[0] not in ("event/list", "session/messages")]
        session = judge.open(fixture.stem, create=False)
        check(session, unchanged)
        session.call("session/close")
    for member in members:
        for name, promised in member.forks.items():
            fork = judge.open(name, create=False)
            assert set(marks(fork)) >= promised
            assert (fork.events()[-1]["type"], integrity(fork.database)) == ("session_fork", [])
    written = [pair for member in members for pair in member.written]
    for name in {name for name, _ in written}:
        promised = [mark for session, mark in written if session == name]
        assert sorted(surviving_marks(judge, name)) == sorted(promised)
    judge.kill()
    return sum((member.counts for member in members), Counter())


@pytest.mark.timeout(600)
def test_eight_sidecars_share_a_data_directory(start, tmp_path, long, record_property):
    seeds = range(10 if long else 1)
    counts = sum((crowd(start, tmp_path / str(seed), seed) for seed in seeds), Counter())
    record_property("old files opened by all eight at once", len(seeds) * len(FORMATS[:-1]))
    for name, count in sorted(counts.items()):
        record_property(name, count)
