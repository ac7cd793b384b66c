"""Two sidecars share a data directory, and a session, as two editor windows do."""

from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from tests.harness import Refused, Sidecar, check, edit, integrity, outcome, write_lock


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("pair") / "data"
    both = [Sidecar(data_dir), Sidecar(data_dir)]
    yield [process.initialize() for process in both]
    for process in both:
        process.kill()


def test_writing_one_session_at_once_loses_nothing(pair):
    def write(name, process):
        session = process.open("busy")
        for burst in range(40):
            turns = [f"{name}{burst * 5 + n}" for n in range(5)]
            edits = [edit(turn, turn, after=f"{list(range(500))}{turn}") for turn in turns]
            check(session, [("fileEdit/store", {"edit": one}, None) for one in edits])
        return session

    with ThreadPoolExecutor() as threads:
        views = list(threads.map(write, "ab", pair))

    for view in views:
        turns = view.turn_ids()
        for name in "ab":
            assert [turn for turn in turns if turn[0] == name] == [f"{name}{n}" for n in range(200)]
    assert all(views[0].content_after(turn).endswith(turn.encode()) for turn in turns)
    assert integrity(views[0].database) == []


def test_a_session_that_both_create_is_created_once(pair):
    for number in range(10):
        replies = [process.send("session/open", session=f"new-{number}") for process in pair]
        assert sorted(reply.result()["created"] for reply in replies) == [False, True]


def test_of_two_forks_to_one_name_one_wins(pair):
    source = pair[0].open()
    for number in range(5):
        params = {"session": source.id, "newSession": f"fork-{number}"}
        outcomes = [outcome(r) for r in [one.send("session/fork", **params) for one in pair]]
        assert outcomes.count(Refused("alreadyExists")) == 1
        assert {"session": f"fork-{number}", "turnIdMapping": {}} in outcomes


def test_a_fork_is_consistent_while_the_other_writes(pair):
    source = pair[0].open()
    stores = [("fileEdit/store", {"edit": edit(f"t{n}", f"c{n}", after="x")}) for n in range(200)]
    for start in range(0, 200, 40):
        source.pipeline(stores[start : start + 20])[-1].result()
        forking = pair[1].send("session/fork", session=source.id)
        for method, params in stores[start + 20 : start + 40]:
            source.call(method, **params)
        fork = pair[1].open(forking.result()["session"])
        calls = [row["toolCallId"] for row in fork.call("fileEdit/list")]
        assert calls == [f"c{n}" for n in range(len(fork.turn_ids()))]
        assert len(calls) >= start + 20


def test_each_lists_what_the_other_wrote(pair):
    session = pair[0].open(title="from the first")
    assert session.id in pair[1].listed()


def test_a_session_open_in_the_other_is_neither_deleted_nor_cleaned_up(pair):
    session = pair[0].open()
    session.call("turn/create", turnId="kept")
    assert pair[1].attempt("session/delete", session=session.id) == Refused("busy")
    assert session.id not in pair[1].call("session/cleanupOrphans", knownSessionIds=[])["removed"]
    assert session.turn_ids() == ["kept"]

    session.call("session/close")
    pair[1].call("session/delete", session=session.id)
    assert session.call("session/open", create=False) is None


def test_a_killed_sidecar_holds_nothing_open(pair, spawn):
    doomed = spawn(pair[0].data_dir).initialize()
    session = doomed.open()
    doomed.kill()
    pair[0].call("session/delete", session=session.id)
    assert not session.folder.exists()


def test_opening_a_plain_copy_waits_for_whoever_is_writing_it(session):
    copy = Path(session.sidecar.call("session/dataDir", session=f"{session.id}-copy"))
    copy.mkdir()
    session.call("session/vacuumInto", targetPath=str(copy / "session.db"))
    with write_lock(copy / "session.db"):
        opened = session.sidecar.send("session/open", session=copy.name, create=False)
        assert wait([opened], 0.3).not_done
    assert outcome(opened)["created"] is False
