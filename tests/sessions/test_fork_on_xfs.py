"""Where the file system can clone a file, a fork shares its parent's blocks."""

import os
import random

import pytest

from benchmarks import xfs
from benchmarks.measure import MB
from benchmarks.workloads import conversation
from tests.harness import b64, files_under
from tests.harness.events import message
from tests.harness.waiting import wait_until


@pytest.fixture
def disk(tmp_path):
    try:
        with xfs.mounted(tmp_path / "xfs") as mounted:
            yield mounted
    except xfs.Unavailable as reason:
        pytest.skip(str(reason))


@pytest.fixture
def start(disk, spawn):
    return lambda: spawn(disk.path / "data", launcher=disk.launcher).initialize()


def filled(sidecar, turns):
    """A session of 65 kB a turn."""
    session = sidecar.open("s")
    for method, params in conversation("s", turns, result_bytes=64_000):
        sidecar.call(method, **params)
    return session


def test_fifty_forks_of_20_mb_take_at_most_60_mb(disk, start):
    empty = disk.used()
    session = filled(start(), 300)
    for _ in range(50):
        session.call("session/fork")
    assert disk.from_outside(session.database).stat().st_size > 20 * MB
    assert disk.used() - empty <= 60 * MB


def test_a_cut_fork_shares_blocks_and_attachments_and_outlives_its_parent(disk, start):
    session = filled(start(), 60)
    picture = b64(random.Random(0).randbytes(2 * MB))
    session.call("attachment/put", name="picture", content=picture)
    kept = session.events()
    session.append(message("user", "only in the parent") | {"turnId": "later"})
    session.call("session/close")  # which moves its log into the file
    before = disk.used()
    fork = session.fork(throughTurnId="turn-59")
    assert disk.used() - before < MB

    session.call("session/delete", permanent=True)
    assert fork.events()[:-1] == kept
    assert fork.call("attachment/read", name="picture") == picture
    stored = files_under(folder := disk.from_outside(fork.folder))
    assert not any(b"only in the parent" in data for data in stored.values())
    assert {(folder / name).stat().st_mode & 0o777 for name in stored} == {0o600}


def test_the_parent_keeps_its_locks_and_the_writes_of_another_process(disk, start):
    session = filled(start(), 20)
    first = len(session.events())
    other = start().open("s")
    notes = [message("user", str(number)) for number in range(100)]
    forks = []
    for at in range(0, len(notes), 20):
        forking = session.send("session/fork")
        for note in notes[at : at + 20]:
            other.append(note)
        forks.append(forking.result()["session"])
    session.call("session/fork")
    assert other.sidecar.stop() == 0
    with disk.from_outside(session.database).open("r+b") as file, pytest.raises(BlockingIOError):
        os.lockf(file.fileno(), os.F_TLOCK, 0)

    session.append(last := message("user", "last"))
    session.sidecar.kill()
    reader = start()
    assert reader.open("s").events()[first:] == [*notes, last]
    for fork in forks:
        copied = reader.open(fork, create=False).events()[first:-1]
        assert copied == notes[: len(copied)]


def test_a_fork_is_whole_or_absent_after_a_kill(disk, start):
    session = filled(start(), 60)
    events, data = session.events(), disk.from_outside(disk.path / "data")
    forking = session.send("session/fork", newSession="fork")
    wait_until(lambda: forking.done() or any(data.glob("run/**/session.db")), "the clone is made")
    session.sidecar.kill()

    reader = start()
    if reader.call("session/open", session="fork", create=False) is None:
        reader.call("session/fork", session="s", newSession="fork")
    assert reader.open("fork", create=False).events()[:-1] == events
    assert reader.open("s").events() == events
