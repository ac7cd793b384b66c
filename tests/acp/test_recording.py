"""What is stored of a stream."""

import json

import pytest

from tests.acp.proxy import SESSION, is_gone, text
from tests.harness import Refused, wait_until
from tests.harness.importing import all_events, payloads, prompts
from tests.harness.project import read_files

IMAGE = {"type": "image", "mimeType": "image/png", "data": "iVBORw0KGgoAAAANSUhEUg=="}


@pytest.fixture
def recorded(proxy, sidecar):
    """Ends the agent, and gives its session."""

    def recorded(name=SESSION):
        assert (proxy.exit(), proxy.log()) == (0, "")
        return sidecar.open(name, create=False)

    return recorded


def texts(session):
    return [message["content"] for message in payloads(session, "message")]


def test_a_turn_with_thoughts_a_plan_a_permission_and_an_amended_call(proxy, recorded):
    prompt = proxy.ask("session/prompt", sessionId="s", prompt=[text("Look"), IMAGE])
    for piece in ("I should ", "plan."):
        proxy.update("agent_thought_chunk", content=text(piece))
    proxy.update("plan", entries=(entries := [{"content": "Look", "status": "pending"}]))
    for piece in ("Here \ud83d", "\ude00 goes."):
        proxy.say(piece)
    proxy.update("tool_call", toolCallId="c", title="Preparing…", kind="execute", rawInput={})
    asked = {"toolCall": {"toolCallId": "c", "rawInput": {"command": "ls"}}, "options": []}
    # Each side numbers its own requests, so this answer is not the prompt's.
    params = {"sessionId": "s", **asked}
    proxy.from_agent(id=prompt, method="session/request_permission", params=params)
    proxy.from_editor(id=prompt, result={"outcome": {"outcome": "selected", "optionId": "yes"}})
    terminal = {"terminalId": "t"}
    proxy.update("tool_call_update", toolCallId="c", content=[{"type": "terminal", **terminal}])
    proxy.from_agent(id=0, method="terminal/output", params={"sessionId": "s", **terminal})
    proxy.from_editor(id=0, result={"output": "kept.txt"})
    proxy.update("tool_call_update", toolCallId="c", title="ls", kind=None, status="completed")
    proxy.update("of_the_future", x=1)
    proxy.update("usage_update", used=1, size=2, cost={"amount": 0.5, "currency": "USD"})
    proxy.say("Done.")
    usage = {"inputTokens": 10, "cachedReadTokens": 7, "outputTokens": 2, "totalTokens": 12}
    proxy.answer(prompt, usage=usage)

    session = recorded()
    call = {"id": "c", "name": "execute", "arguments": {"command": "ls"}}
    result = {"toolCallId": "c", "name": "execute", "status": "ok", "output": "kept.txt"}
    assert [tuple(one.values()) for one in session.events()] == [
        ("message", {"role": "user", "content": [text("Look"), IMAGE]}),
        ("reasoning", {"content": "I should plan."}),
        ("plan", {"sessionUpdate": "plan", "entries": entries}),
        ("message", {"role": "assistant", "content": "Here 😀 goes.", "stopReason": "tool_use"}),
        ("tool_call", {**call, "title": "ls", "kind": "execute"}),
        ("permission_request", asked),
        ("permission_response", {"toolCallId": "c", "outcome": "selected", "optionId": "yes"}),
        ("tool_result", result),
        ("agent_update", {"sessionUpdate": "of_the_future", "x": 1}),
        ("message", {"role": "assistant", "content": "Done.", "stopReason": "stop"}),
        (
            "provider_usage",
            {"inputTokens": 3, "outputTokens": 2, "cacheReadTokens": 7, "cost": 0.5},
        ),
        ("turn_end", {"outcome": "completed"}),
    ]
    assert {one["turnId"] for one in all_events(session)} == {*session.turn_ids()}
    assert session.call("session/info")["title"] == "Look"


def test_a_turn_is_seen_as_it_streams_and_is_not_rewound_meanwhile(
    proxy, folder, sidecar, recorded
):
    prompt = proxy.prompt("Go")
    session = sidecar.open(SESSION, create=False)
    (folder / "doomed.bin").unlink()
    proxy.update("tool_call", toolCallId="c", name="Bash", rawInput={})
    for piece, so_far in [("Hel", "Hel"), ("lo", "Hello")]:
        proxy.say(piece)
        wait_until(lambda said=so_far: texts(session) == ["Go", said], "the text has grown")
    assert payloads(session, "tool_call")[0]["partial"]
    assert isinstance(session.attempt("session/rewind"), Refused)
    proxy.update("tool_call_update", toolCallId="c", status="failed", rawOutput="early")
    proxy.answer(prompt)
    wait_until(lambda: payloads(session, "turn_end"), "the turn has ended")
    proxy.update("tool_call_update", toolCallId="c", rawInput={"a": 1}, rawOutput="late")
    proxy.say("An afterthought")

    session = recorded()
    assert payloads(session, "tool_call") == [{"id": "c", "name": "Bash", "arguments": {"a": 1}}]
    [result] = payloads(session, "tool_result")
    assert (result["status"], result["output"]) == ("error", "late")
    assert texts(session) == ["Go", "Hello", "An afterthought"]
    assert payloads(session, "message_delta") == []


def test_a_rewind_spares_what_the_user_did_between_turns(proxy, folder, sidecar, recorded):
    first = proxy.prompt("One")
    (folder / "made.txt").write_text("one")
    proxy.answer(first)
    session = sidecar.open(SESSION, create=False)
    wait_until(lambda: len(session.call("checkpoint/list")) == 2, "the turn has its checkpoints")
    (folder / "kept.txt").write_text("the user's own edit")
    between, second = read_files(folder), proxy.prompt("Two")
    (folder / "doomed.bin").unlink()
    proxy.answer(second)
    recorded().call("session/rewind")
    assert read_files(folder) == between
    del between["made.txt"]
    session.call("session/rewind")
    assert read_files(folder) == between


def test_a_recorder_that_is_late_takes_no_end_checkpoint(start, folder, sidecar):
    proxy = start(END_SECONDS=0).open(folder)
    proxy.answer(proxy.prompt("Go"))
    proxy.exit()
    assert [one["at"] for one in sidecar.open(SESSION).call("checkpoint/list")] == ["start"]


def test_each_way_to_end_a_turn(proxy, recorded):
    proxy.answer(proxy.prompt("One"), "cancelled")
    proxy.from_agent(id=proxy.prompt("Two"), error={"code": -32603, "message": "No quota"})
    proxy.answer(proxy.prompt("Three"), "max_tokens")
    assert payloads(recorded(), "turn_end") == [
        {"outcome": "aborted"},
        {"outcome": "failed", "error": "No quota"},
        {"outcome": "completed"},
    ]


def test_a_prompt_may_come_before_the_last_one_is_answered(proxy, recorded):
    first = proxy.prompt("One")
    proxy.say("Working")
    proxy.update("tool_call", toolCallId="c", name="Bash")
    second = proxy.prompt("Two")
    proxy.answer(first)
    proxy.update("tool_call_update", toolCallId="c", status="completed", rawOutput="out")
    proxy.say("Both done")
    proxy.answer(second)
    session = recorded()
    assert texts(session) == ["One", "Working", "Two", "Both done"]
    assert [one["status"] for one in payloads(session, "tool_result")] == ["ok"]
    assert len(payloads(session, "tool_call")) == 1 and len(session.turn_ids()) == 2


def test_sessions_of_one_connection_stay_apart(proxy, tmp_path, sidecar, recorded):
    (other := tmp_path / "other").mkdir()
    proxy.open(other, "t").open(other, "unused")
    asked = {name: proxy.prompt(f"To {name}", name) for name in "st"}
    for name in "stst":
        proxy.say(name, name)
    for prompt in asked.values():
        proxy.answer(prompt)
    assert texts(recorded()) == ["To s", "ss"]
    second = sidecar.open("t.some-agent.acp", create=False)
    assert (texts(second), second.call("session/info")["cwd"]) == (["To t", "tt"], str(other))
    assert len(sidecar.listed()) == 2


def test_a_replay_is_not_recorded_and_a_reused_id_is_another_session(start, folder, sidecar):
    for words in ("Old", "New"):
        proxy = start().open(folder)
        proxy.answer(proxy.prompt(words))
        proxy.exit()
    proxy = start().open(folder, "unused")
    for words in ("Loaded", "Loaded again"):
        load = proxy.ask("session/load", sessionId="s", cwd=str(folder))
        proxy.say("A replay")
        proxy.from_agent(id=load, result=None)
        proxy.say("A late replay")
        proxy.answer(proxy.prompt(words))
    proxy.exit()
    found = sorted(texts(sidecar.open(one, create=False)) for one in sidecar.listed())
    assert found == [["New", "Loaded", "Loaded again"], ["Old"]]


def test_what_json_cannot_hold_costs_one_event(proxy, sidecar):
    prompt = proxy.prompt("Half a pair: \ud83d")
    update = {"sessionId": "s", "update": {"sessionUpdate": "plan", "n": "N"}}
    data = json.dumps({"method": "session/update", "params": update}).replace('"N"', "1e999")
    proxy.agent.passes(f"{data}\n".encode(), proxy.editor)
    proxy.say("Done")
    proxy.answer(prompt)
    proxy.exit()
    assert is_gone(proxy.recorder) and "a plan cannot be stored" in proxy.log()
    session = sidecar.open(SESSION, create=False)
    assert len(prompts(session)) == 1 and texts(session)[1] == "Done"


def test_a_prompt_is_recorded_without_what_was_erased(proxy, sidecar, recorded):
    sidecar.call("storage/erase", text="zq7hunter9vkx2mw4")
    asked = proxy.ask("session/prompt", sessionId="s", prompt=[text("use zq7hunter9vkx2mw4")])
    proxy.from_agent(id=asked, result={"stopReason": "end_turn"})
    session = recorded()
    assert [*prompts(session), session.call("session/info")["title"]] == ["use [ERASED]"] * 2
