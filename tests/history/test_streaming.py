"""Events that arrive in pieces, and warnings about payloads."""

import pytest

from tests.harness import event
from tests.harness.events import message


def delta(text, of="m", **fields):
    return event("message_delta", messageId=of, content=text) | {"turnId": "t"} | fields


def whole(**payload):
    return event("message", role="assistant", **payload) | {"id": "m", "turnId": "t"}


def said(session):
    return [one["payload"] for one in session.call("session/messages")["events"]]


PARTIAL = {"role": "assistant", "content": "Hello", "stopReason": "aborted", "partial": True}


@pytest.mark.parametrize(("given", "stored"), [({}, "Hello"), ({"content": "Hi"}, "Hi")])
def test_deltas_fold_into_their_message(session, given, stored):
    session.append(delta("Hel"), delta("other", of="n"), delta("lo"))
    assert session.events()[0] == event("message", **PARTIAL)
    assert session.call("event/append", events=[whole(**given)]) == {"sequences": [1]}
    session.append(whole(content="sent again"))
    assert session.events() == [
        event("message", role="assistant", content=stored),
        event("message", **PARTIAL | {"content": "other"}),
        event("message_delta", messageId="n", content="other"),
    ]


def test_after_a_kill_the_answer_is_an_aborted_message_and_its_turn_is_unfinished(spawn, tmp_path):
    first = spawn().initialize()
    session = first.prepare(newSession="s")
    session.append(message("user", "Greet") | {"turnId": "t"}, delta("Hel"))
    assert first.call("session/search", query="Hello")["hits"] == []
    session.append(delta("lo"))
    first.kill()

    second = spawn().initialize()
    session = second.open("s")
    assert said(session)[1] == PARTIAL
    assert [one["session"] for one in second.call("restore/list")] == ["s"]
    assert len(second.call("session/search", query="Hello")["hits"]) == 1
    assert said(session.fork())[1] == PARTIAL

    session.call("session/export", targetPath=str(tmp_path / "s.jsonl"), format="jsonl")
    elsewhere = spawn(tmp_path / "elsewhere").initialize()
    elsewhere.call("session/import", path=str(tmp_path / "s.jsonl"))
    assert said(elsewhere.open("s", create=False))[1] == PARTIAL


def test_a_watcher_in_another_process_sees_the_deltas_and_the_end(spawn):
    writer, watcher = spawn().initialize().open("s"), spawn().initialize().open("s")
    [cursor] = writer.append(delta("Hel"))
    watcher.call("session/subscribe")
    for step, seen in ((delta("lo"), ["lo"]), (whole(), [])):
        writer.append(step)
        watcher.sidecar.next_message("session/changed")
        later = watcher.call("event/list", after=cursor)["events"]
        assert [one["payload"]["content"] for one in later] == seen
    assert watcher.events() == [event("message", role="assistant", content="Hello")]


def test_a_calls_arguments_may_come_after_its_result(session):
    call = {"id": "c", "name": "read"}
    first = session.call(
        "event/append", events=[event("tool_call", **call, partial=True) | {"id": "e"}]
    )
    assert first == {"sequences": [1]}
    session.append(event("tool_result", toolCallId="c", status="ok", output="text"))
    session.append(event("tool_call", **call, arguments={"path": "a"}) | {"id": "e"})
    assert said(session)[0] == call | {"arguments": {"path": "a"}}


def test_a_closed_session_keeps_no_room_for_its_deltas(sidecar):
    sizes = []
    for name, streams in (("plain", False), ("streamed", True)):
        session = sidecar.open(name)
        words = [f"word{number} " for number in range(1500)]
        session.append(message("user"), *(delta(word) for word in words * streams))
        session.append(whole(content="".join(words)))
        session.call("session/close")
        sidecar.call("sidecar/whenIdle")
        sizes.append(session)
    sidecar.stop()
    plain, streamed = (session.database.stat().st_size for session in sizes)
    assert streamed <= 1.2 * plain


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        (event("tool_result", tool_call_id="c", status="ok", output=""), "'tool_call_id'"),
        (event("tool_result", toolCallId="c", status="ok", ouptut=""), "'output'"),
        (event("tool_call", name="read", arguments={}), "'id' is missing"),
        (event("provider_usage", input_tokens=10), "did you mean 'inputTokens'"),
        (event("provider_usage", cost="5"), "'cost' should be a number"),
        (event("message", role="user", content="", stopReason="tool_calls"), "'stopReason'"),
        (event("message", role="user", content="", stopReason=["stop"]), "'stopReason'"),
        (event("message_delta", content="a"), "'messageId'"),
        ({"type": "message", "payload": "hello"}, "'role'"),
    ],
)
def test_a_wrong_payload_is_stored_with_a_warning_that_names_the_key(session, wrong, named):
    [warning] = session.call("event/append", events=[message("user"), wrong])["warnings"]
    assert warning.startswith("events[1]") and named in warning
    assert session.events()[1] == wrong


def test_a_hosts_own_keys_and_types_get_no_warning(session):
    own = [
        event("message", role="user", content="", colour="red", errorKind=None),
        event("provider_usage", promptTokens=1, costUsd=0.5, reasoningTokens=2),
        event("mine", tool_call_id=1),
    ]
    assert session.call("event/append", events=own) == {"sequences": [1, 2, 3]}
