"""Calls on a session run in the order sent, fail one by one, and hold up no other session."""

import random
import threading
import uuid
from unittest.mock import ANY

import psutil
import pytest

from tests.harness import Refused, b64, check, edit, frame, outcome, request, write_lock

CLASH = {"mapping": {"a": "same", "b": "same"}}


def test_each_read_sees_exactly_the_writes_before_it(session):
    table = []
    for value in map(str, range(300)):
        table += [("metadata/set", {"key": "k", "value": value}, None)]
        table += [("metadata/get", {"key": "k"}, value)]
    check(session, table)


def test_slow_and_quick_calls_keep_their_order(session):
    large = edit("t", "c", after=random.Random(0).randbytes(3_000_000))
    where = {"toolCallId": "c", "filePath": "/w/a.py"}
    check(
        session,
        [
            ("fileEdit/store", {"edit": large}, None),
            ("fileEdit/store", {"edit": edit("t", "c", after="small")}, None),
            ("fileEdit/readContent", where, {"beforeContent": None, "afterContent": b64("small")}),
            ("attachment/put", {"name": "a", "content": large["afterContent"]}, None),
            ("attachment/delete", {"name": "a"}, None),
            ("attachment/list", {}, []),
        ],
    )


def test_a_whole_life_can_be_sent_without_waiting(shared_sidecar):
    source, fork = ({"session": str(uuid.uuid4())} for _ in range(2))
    opened = {"session": ANY, "dataDir": ANY}
    check(
        shared_sidecar,
        [
            ("session/open", source, opened | {"created": True}),
            ("metadata/set", source | {"key": "k", "value": "before"}, None),
            (
                "session/fork",
                source | {"newSession": fork["session"]},
                fork | {"turnIdMapping": {}},
            ),
            ("metadata/set", source | {"key": "k", "value": "after"}, None),
            ("session/open", fork, opened | {"created": False}),
            ("metadata/get", fork | {"key": "k"}, "before"),
            ("session/close", source, None),
            ("metadata/get", source | {"key": "k"}, Refused("sessionNotOpen")),
            ("session/delete", source, None),
            ("session/open", source | {"create": False}, None),
            ("session/undelete", source, None),
            ("session/open", source, opened | {"created": False}),
            ("metadata/get", source | {"key": "k"}, "after"),
        ],
    )


def test_a_failing_write_spares_those_committed_with_it(session):
    check(
        session,
        [
            ("turn/create", {"turnId": "a"}, None),
            ("turn/create", {"turnId": "b"}, None),
            ("turn/create", {"turnId": "unmapped"}, None),
            ("turn/remapIds", CLASH, Refused("conflict")),
            ("turn/create", {"turnId": "c"}, None),
        ],
    )
    assert session.turn_ids() == ["a", "b", "unmapped", "c"]


def test_a_locked_session_waits_and_holds_up_no_other(session):
    other = session.sidecar.open()
    with write_lock(session.database):
        waiting = session.send("turn/create", turnId="late")
        read, idle = session.send("turn/list"), session.send("sidecar/whenIdle")
        other.call("turn/create", turnId="prompt")
        assert other.fork().call("sidecar/whenIdle")["failures"] == []
        assert not (waiting.done() or read.done() or idle.done())
    assert outcome(waiting) is None
    assert [turn["turnId"] for turn in outcome(read)] == ["late"]
    assert outcome(idle)["failures"] == []


@pytest.mark.parametrize("method", ["sidecar/whenIdle", "session/list"])
def test_calls_without_a_session_wait_for_all_before_them(session, method):
    with write_lock(session.database):
        write = session.send("turn/create", turnId="late")
        waiting = session.sidecar.send(method)
        session.sidecar.barrier()
        assert not waiting.done()
    waiting.result()
    assert write.done()


def test_failed_notifications_are_announced_and_listed_once(sidecar):
    first, second = sidecar.open(), sidecar.open()
    for turn in "ab":
        first.notify("turn/create", turnId=turn)
    first.notify("turn/remapIds", **CLASH)
    conflict = sidecar.next_message("sidecar/writeFailed")["params"]
    second.notify("turn/create", turnId=7)
    invalid = sidecar.next_message("sidecar/writeFailed")["params"]

    fields = ("call", "session", "kind")
    assert [conflict[field] for field in fields] == ["turn/remapIds", first.id, "conflict"]
    assert [invalid[field] for field in fields] == ["turn/create", second.id, "invalidParams"]
    assert second.call("sidecar/whenIdle")["failures"] == [invalid]
    assert sidecar.call("sidecar/whenIdle")["failures"] == [conflict]
    assert sidecar.call("sidecar/whenIdle")["failures"] == []
    assert first.turn_ids() == ["a", "b"]

    for _ in range(1005):
        sidecar.notify("turn/create", session="never-opened", turnId="t")
    idle = sidecar.call("sidecar/whenIdle")
    assert (len(idle["failures"]), idle["omitted"]) == (1000, 5)


def test_a_flood_is_held_back_in_the_pipe_and_loses_nothing(sidecar):
    session, megabytes, filler = sidecar.open(), 100, "x" * 2**20
    sent = threading.Semaphore(0)

    def flood():
        for number in range(megabytes):
            session.notify("turn/create", turnId=str(number), ignored=filler)
            sent.release()

    writer = threading.Thread(target=flood, daemon=True)
    with write_lock(session.database):
        writer.start()
        while sent.acquire(timeout=1):
            pass
        assert writer.is_alive(), "the sidecar never stopped reading"
    writer.join()
    assert session.turn_ids() == [str(number) for number in range(megabytes)]


@pytest.mark.skipif(not psutil.POSIX, reason="counts file descriptors")
def test_open_sessions_do_not_each_pin_a_file_descriptor(sidecar):
    sessions = [sidecar.open() for _ in range(150)]
    for session in sessions:
        session.call("turn/create", turnId=session.id)
    assert all(session.turn_ids() == [session.id] for session in sessions)
    assert psutil.Process(sidecar.process.pid).num_fds() < len(sessions)


def test_writes_that_are_run_again_around_a_failure_take_effect_once(session):
    append = ("event/append", {"events": [{"type": "note"}]})
    session.pipeline([("turn/create", {"turnId": turn}) for turn in "ab"])[-1].result()
    with write_lock(session.database):
        failing = ("turn/remapIds", {"mapping": {"a": "x", "b": "x"}})
        replies = session.pipeline([append, failing, append])
        session.sidecar.barrier()
    outcomes = [outcome(reply) for reply in replies]
    assert outcomes == [{"sequences": [1]}, Refused("conflict"), {"sequences": [2]}]


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("session/fork", {"session": "copilot:/source", "newSession": "fork"}),
        ("run/prepare", {"fork": " source ", "newSession": "fork"}),
    ],
)
def test_a_fork_keeps_its_place_however_its_source_is_spelled(sidecar, method, params):
    source = sidecar.open("source")
    source.call("turn/create", turnId="before")
    later = ("turn/create", {"session": "source", "turnId": "after"})
    assert outcome(sidecar.pipeline([(method, params), later])[1]) is None
    assert len(sidecar.open("fork").turn_ids()) == 1


def test_a_wait_for_idleness_takes_no_later_failure(sidecar):
    sidecar.open().call("turn/create", turnId="t")
    failing = {"jsonrpc": "2.0", "method": "turn/create", "params": {"session": "shut"}}
    waits = [request(name, "sidecar/whenIdle", {}) for name in ("before", "after")]
    replies = [sidecar.expect(wait["id"]) for wait in waits]
    sidecar.write(b"".join(map(frame, [waits[0], failing, waits[1]])))
    assert [len(outcome(reply)["failures"]) for reply in replies] == [0, 1]


@pytest.mark.skipif(not psutil.LINUX, reason="limits another process's descriptors")
def test_a_first_call_whose_code_cannot_be_loaded_is_answered_and_can_be_sent_again(cold_sidecar):
    sidecar = cold_sidecar
    session, process = sidecar.open(), psutil.Process(sidecar.process.pid)
    usual = process.rlimit(psutil.RLIMIT_NOFILE)
    process.rlimit(psutil.RLIMIT_NOFILE, (3, usual[1]))
    session.notify("turn/create", turnId="t")
    assert session.attempt("attachment/list") == Refused("ioError")
    assert sidecar.next_message("sidecar/writeFailed")["params"]["call"] == "turn/create"
    process.rlimit(psutil.RLIMIT_NOFILE, usual)
    assert session.call("attachment/list") == []


def test_a_first_call_is_done_though_input_ends_while_its_code_loads(cold_sidecar):
    sidecar = cold_sidecar
    session = sidecar.open()
    fork = session.send("session/fork")
    sidecar.process.stdin.close()
    assert sidecar.wait() == 0
    assert outcome(fork)["turnIdMapping"] == {}


def test_one_call_larger_than_the_queue_holds_up_no_other_session(sidecar):
    session, other = sidecar.open(), sidecar.open()
    with write_lock(session.database):
        large = session.send("turn/create", turnId="t", ignored="x" * 40 * 2**20)
        sidecar.barrier()
        assert other.call("turn/list") == []
        assert not large.done()
    assert outcome(large) is None
