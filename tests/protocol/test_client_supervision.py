"""What the client does when the process dies, or never starts."""

import sys
from queue import SimpleQueue

import psutil
import pytest

import agent_sidecar_protocol as wire
from agent_sidecar_protocol.client import Sidecar, SidecarDied, _launcher
from tests.harness import freeze


def kill(client):
    process = psutil.Process(client.pid)
    process.kill()
    process.wait()


def times_open(client, session):
    """Close the session until it is closed."""
    for count in range(10):
        if client.submit(wire.ListTurns(session=session)).exception():
            return count
        client.call(wire.CloseSession(session=session))
    pytest.fail("the session never closed")


def test_sessions_are_reopened_with_their_counts(client):
    for session in ("host:/s", "s", "closed", "deleted", "deleted"):
        client.call(wire.OpenSession(session=session))
    client.call(wire.CloseSession(session="host:/s"))
    client.notify(wire.CloseSession(session="closed"))
    client.notify(wire.OpenSession(session="notified"))
    client.call(wire.DeleteSession(session="deleted"))
    client.call(wire.UndeleteSession(session="deleted"))
    client.call(wire.WhenIdle())
    kill(client)
    expected = {"s": 2, "closed": 0, "deleted": 0, "notified": 1}
    assert {session: times_open(client, session) for session in expected} == expected


def test_a_session_deleted_meanwhile_is_not_made_again(client, tmp_path):
    kill(client)
    with Sidecar(data_dir=tmp_path) as other:
        other.call(wire.DeleteSession(session="s"))
    assert client.call(wire.ListSessions()).sessions == []


def test_open_sessions_that_were_owned_are_owned_again(client):
    prompt = wire.NewEvent(type="message", payload={"role": "user", "content": "go"})
    for session in ("prepared", "released", "closed", "parent", "turn"):
        client.notify(wire.PrepareRun(new_session=session))
    client.call(wire.PrepareRun(new_session="child", calling_session="parent"))
    for session in ("parent", "child", "turn"):
        init = wire.NewEvent(type="session_init", payload={"agent": "a"})
        client.call(wire.AppendEvents(session=session, events=[init, prompt]))
        client.call(wire.ReleaseSession(session=session))
    client.call(wire.ClaimRestore(session="parent", claim_id="c"))
    client.call(wire.ClaimTurn(session="turn", claim_id="c", last_sequence=2))
    client.call(wire.OwnSession(session="host:/s"))
    client.call(wire.OpenSession(session="opened"))
    client.notify(wire.ReleaseSession(session="released"))
    client.call(wire.CloseSession(session="closed"))
    assert client.call(wire.WhenIdle()).failures == []
    kill(client)
    running = {info.session for info in client.call(wire.ListSessions()).sessions if info.running}
    assert running == {"prepared", "parent", "child", "turn", "s"}
    assert times_open(client, "prepared") == 1


def test_a_session_that_another_host_took_meanwhile_stays_with_it(client, tmp_path, caplog):
    client.call(wire.OwnSession(session="s"))
    kill(client)
    with Sidecar(data_dir=tmp_path) as other:
        other.call(wire.PrepareRun(resume="s"))
        assert client.submit(wire.OwnSession(session="s")).exception().kind == "alreadyClaimed"
    assert "run/own of 's' was not renewed" in caplog.text
    kill(client)
    assert not client.call(wire.GetSessionInfo(session="s")).running


def test_subscriptions_are_renewed(client):
    changes, list_changes = SimpleQueue(), SimpleQueue()
    client.on(wire.SessionChanged, changes.put)
    client.on(wire.ListChanged, list_changes.put)
    for session in ("ended", "s", None):
        client.call(wire.Subscribe(session=session))
    client.call(wire.Unsubscribe(session="host:/ended"))
    kill(client)
    client.call(wire.OpenSession(session="ended"))
    assert "ended" in list_changes.get(timeout=60).changed
    client.call(wire.CreateTurn(session="s", turn_id="t"))
    assert changes.get(timeout=60).session == "s"


def test_unconfirmed_writes_fail_the_next_when_idle_of_their_session(client):
    client.call(wire.OpenSession(session="confirmed"))
    client.notify(wire.CreateTurn(session="confirmed", turn_id="t"))
    client.notify(wire.CreateTurn(session="host:/s", turn_id="t"))
    client.call(wire.WhenIdle(session="confirmed"))
    kill(client)
    assert client.call(wire.WhenIdle(session="confirmed")).failures == []
    with pytest.raises(SidecarDied, match="writes to 's' may have been lost"):
        client.call(wire.WhenIdle())
    assert client.call(wire.WhenIdle()).failures == []


def test_a_cancelled_when_idle_leaves_its_failures_for_the_next(client):
    client.notify(wire.CreateTurn(session="other", turn_id="t"))
    process = psutil.Process(client.pid)
    freeze(process)
    assert client.submit(wire.WhenIdle()).cancel()
    process.resume()
    assert [failure.kind for failure in client.call(wire.WhenIdle()).failures] == ["sessionNotOpen"]


def test_close_kills_a_stuck_process_and_reports_the_writes_in_doubt(client):
    process = psutil.Process(client.pid)
    freeze(process)
    client.notify(wire.CreateTurn(session="s", turn_id="t"))
    with pytest.raises(SidecarDied, match="may have been lost"):
        client.close(timeout=0.1)
    assert not process.is_running()


def test_a_command_that_cannot_start_says_why(tmp_path):
    with pytest.raises(SidecarDied, match=r"cannot start .*absent"):
        Sidecar(command=[tmp_path / "absent"]).start()
    with pytest.raises(SidecarDied, match=r"cannot start .*exited with code 3"):
        Sidecar(command=[sys.executable, "-c", "raise SystemExit(3)"]).start()


def test_restarts_back_off(tmp_path, monkeypatch):
    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds

    clock = Clock()
    monkeypatch.setattr(_launcher, "time", clock)
    client = Sidecar(command=[tmp_path / "absent"])

    def pause():
        before = clock.now
        with pytest.raises(SidecarDied):
            client.start()
        return clock.now - before

    assert [pause() for _ in range(9)] == pytest.approx([0, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 5, 5])
    clock.now += 60
    assert [pause(), pause()] == pytest.approx([0, 0.1])
