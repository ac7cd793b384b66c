"""`$/cancelRequest` and `$/progress`."""

import uuid

import pytest

from tests.harness import Refused, outcome, write_lock


def test_a_cancelled_call_changes_nothing_and_spares_its_neighbours(session, tmp_path):
    sidecar, fork, copy = session.sidecar, str(uuid.uuid4()), tmp_path / "copy.db"
    with write_lock(session.database):
        before = session.send("turn/create", turnId="before")
        sidecar.barrier()
        cancelled = [
            session.send("turn/create", turnId="cancelled"),
            session.send("session/fork", newSession=fork),
            session.send("session/vacuumInto", targetPath=str(copy)),
            session.send("session/delete"),
        ]
        after = session.send("turn/create", turnId="after")
        for reply in cancelled:
            sidecar.notify("$/cancelRequest", id=reply.id)
        sidecar.barrier()
    assert [outcome(reply) for reply in cancelled] == [Refused("cancelled")] * 4
    assert [outcome(before), outcome(after)] == [None, None]
    assert session.turn_ids() == ["before", "after"]
    assert sidecar.call("session/open", session=fork, create=False) is None
    assert not copy.exists()


def test_a_call_cancelled_under_way_says_truly_whether_it_happened(session):
    session.call("metadata/set", key="ballast", value="x" * 5_000_000)
    for _ in range(5):
        fork = str(uuid.uuid4())
        reply = session.send("session/fork", newSession=fork)
        session.sidecar.barrier()
        session.sidecar.notify("$/cancelRequest", id=reply.id)
        made = outcome(reply) != Refused("cancelled")
        assert bool(session.sidecar.call("session/open", session=fork, create=False)) == made


def test_cancelling_a_finished_or_unknown_call_is_ignored(session):
    sidecar, finished = session.sidecar, session.send("turn/create", turnId="t")
    finished.result()
    seen = len(sidecar.received)
    for params in ({"id": finished.id}, {"id": "unknown"}, {"id": [1]}, {}):
        sidecar.notify("$/cancelRequest", **params)
    assert session.turn_ids() == ["t"]
    assert len(sidecar.received) == seen + 1


@pytest.mark.parametrize("method", ["session/fork", "session/vacuumInto"])
@pytest.mark.parametrize("token", ["text", 0, None])
def test_progress_comes_under_the_token_and_ends_before_the_reply(session, tmp_path, method, token):
    seen = len(session.sidecar.received)
    session.call(method, workDoneToken=token, targetPath=str(tmp_path / "copy.db"))
    *progress, reply = session.sidecar.received[seen:]
    assert "result" in reply
    if token is None:
        assert progress == []
    else:
        assert {(m["method"], m["params"]["token"]) for m in progress} == {("$/progress", token)}
        kinds = [message["params"]["value"]["kind"] for message in progress]
        assert kinds == ["begin", *["report"] * (len(kinds) - 2), "end"]
