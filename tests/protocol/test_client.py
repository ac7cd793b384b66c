"""The blocking client: calls, errors and handlers."""

import queue
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import agent_sidecar_protocol as wire
from agent_sidecar_protocol import ErrorKind, SidecarError
from agent_sidecar_protocol.client import Sidecar, SidecarDied
from agent_sidecar_protocol.limits import MAX_FRAME_BYTES
from tests.harness import freeze

MANUAL = (Path(__file__).parents[2] / "docs/python-client.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)


def turn_ids(client, session="s"):
    return [turn.turn_id for turn in client.call(wire.ListTurns(session=session))]


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_manual_s_examples_run_cleanly(example, tmp_path):
    command = [sys.executable, "-W", "error", "-c", example]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "sessions").is_dir()


def test_values_come_back_typed_and_equal(client):
    draft = {"jsonrpc": [2**80, "\ud83d\0"], "snake_case": None}
    content = bytes(range(256)) * 4096
    client.call(wire.SetDraft(session="s", chat="c", draft=draft))
    client.call(wire.PutAttachment(session="s", name="a", content=content))
    client.call(wire.SetEventId(session="s", turn_id="t", event_id="e"))
    assert client.call(wire.GetDraft(session="s", chat="c")) == draft
    assert client.call(wire.ReadAttachment(session="s", name="a")) == content
    assert client.call(wire.ListTurns(session="s")) == [wire.Turn(turn_id="t", event_id="e")]


def test_options_reach_the_sidecar(tmp_path):
    with Sidecar(data_dir=tmp_path, name="my-host", well_formed_text=True) as client:
        opened = client.call(wire.OpenSession(session="s", title="a\ud83d"))
        [listed] = client.call(wire.ListSessions()).sessions
    assert Path(opened.data_dir).is_relative_to(tmp_path)
    assert (listed.host, listed.title) == ("my-host", "a\ufffd")


def test_a_package_in_the_working_directory_is_not_run(tmp_path, monkeypatch):
    (tmp_path / "agent_sidecar.py").write_text("raise SystemExit(9)")
    monkeypatch.chdir(tmp_path)
    with Sidecar(data_dir="data") as client:
        assert client.call(wire.OpenSession(session="s")).created


def test_submitted_and_notified_writes_keep_their_order(client):
    names = [str(number) for number in range(500)]
    for index, name in enumerate(names):
        send = client.submit if index % 2 else client.notify
        send(wire.CreateTurn(session="s", turn_id=name))
    assert turn_ids(client) == names


def test_each_thread_gets_its_own_replies(client):
    def round_trip(key):
        client.call(wire.SetMetadata(session="s", key=key, value=key * 30_000))
        return client.call(wire.GetMetadata(session="s", key=key)) == key * 30_000

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(round_trip, map(str, range(40))))


def test_a_refusal_has_its_kind(client):
    with pytest.raises(SidecarError) as refusal:
        turn_ids(client, "other")
    assert refusal.value.kind is ErrorKind.SESSION_NOT_OPEN


def test_what_cannot_be_sent_is_refused_and_costs_nothing(client):
    pid = client.pid
    for draft, kind in [
        (float("nan"), ErrorKind.INVALID_PARAMS),
        ({1, 2}, ErrorKind.INVALID_PARAMS),
        ("x" * MAX_FRAME_BYTES, ErrorKind.TOO_LARGE),
    ]:
        with pytest.raises(SidecarError) as refusal:
            client.notify(wire.SetDraft(session="s", chat="c", draft=draft))
        assert refusal.value.kind is kind
    assert client.call(wire.WhenIdle()).failures == []
    assert client.pid == pid


def test_a_string_is_not_taken_for_a_list_of_its_letters(client):
    with pytest.raises(SidecarError, match="known_session_ids is a string"):
        client.call(wire.CleanupOrphans(known_session_ids="abc"))


@pytest.mark.parametrize(
    "write", [wire.CreateTurn(session="other", turn_id="t"), wire.OpenSession(session="")]
)
def test_a_failed_notification_is_announced_and_listed_once(client, write):
    heard = queue.Queue()
    client.on(wire.WriteFailed, lambda failure: heard.put((failure, turn_ids(client))))
    client.notify(write)
    [failure] = client.call(wire.WhenIdle()).failures
    assert failure.call == write.method
    assert heard.get(timeout=30) == (failure, [])
    assert client.call(wire.WhenIdle()).failures == []


def test_a_hook_can_call_the_sidecar_even_during_close(tmp_path):
    seen = []
    client = Sidecar(data_dir=tmp_path)
    client.on(wire.WillDelete, lambda hook: seen.append(turn_ids(client, hook.session)))
    with client:
        client.call(wire.OpenSession(session="s"))
        client.call(wire.CreateTurn(session="s", turn_id="t"))
        deleted = client.submit(wire.DeleteSession(session="s"))
    assert deleted.result() is None
    assert seen == [["t"]]


def test_a_failing_hook_is_logged_and_deletion_goes_on(tmp_path, caplog):
    client = Sidecar(data_dir=tmp_path, will_delete_timeout_ms=600_000)
    client.on(wire.WillDelete, lambda _: 1 / 0)
    with client:
        client.call(wire.OpenSession(session="s"))
        client.call(wire.DeleteSession(session="s"))
        assert client.call(wire.OpenSession(session="s", create=False)) is None
    assert "ZeroDivisionError" in caplog.text


def test_misuse_gets_a_clear_error(client, caplog):
    with pytest.raises(RuntimeError, match="before the sidecar starts"):
        client.on(wire.WillDelete, print)
    with pytest.raises(TypeError, match="not a message that the sidecar sends"):
        client.on(wire.CreateTurn, print)
    with pytest.raises(TypeError, match="not a write"):
        client.notify(wire.ListSessions())
    with pytest.raises(TypeError, match="datadir"):
        Sidecar(datadir="x")

    process = psutil.Process(client.pid)
    freeze(process)
    client.submit(wire.WhenIdle()).add_done_callback(lambda _: turn_ids(client))
    process.resume()
    client.close()
    assert "callback cannot use the sidecar" in caplog.text


def test_close_settles_everything_and_ends_the_process(client, tmp_path):
    process = psutil.Process(client.pid)
    client.notify(wire.CreateTurn(session="s", turn_id="t"))
    client.close()
    assert client.pid is None
    assert not process.is_running()
    with pytest.raises(RuntimeError, match="closed"):
        turn_ids(client)
    with Sidecar(data_dir=tmp_path) as again:
        again.call(wire.OpenSession(session="s"))
        assert turn_ids(again) == ["t"]


def test_a_newer_sidecar_is_understood(scripted_command):
    with Sidecar(command=scripted_command) as client:
        assert client.call(wire.OpenSession(session="s")).created
        assert client.call(wire.GetMetadata(session="s", key="newer messages")) == "methodNotFound"
        with pytest.raises(SidecarError, match="over quota") as refusal:
            client.call(wire.GetMetadata(session="s", key="newer error"))
    assert (refusal.value.kind, refusal.value.kind.code) == ("overQuota", 1999)
    assert refusal.value.details == {"message": "inner", "quota": 3}


def test_nonsense_from_the_peer_is_an_error_and_never_a_hang(scripted_command):
    with Sidecar(command=scripted_command) as client:
        with pytest.raises(SidecarError, match="another type"):
            client.call(wire.GetMetadata(session="s", key="wrong type"))
        with pytest.raises(SidecarDied, match="other than JSON-RPC"):
            client.call(wire.GetMetadata(session="s", key="garbage"))
        assert client.call(wire.GetMetadata(session="s", key="anything else")) is None
