"""How a subagent ended reaches its parent's model, and only once."""

import json

import pytest

from tests.harness import event
from tests.harness.events import call, compaction, message, result

ANSWER = "Migrated all of the tables"


def start(job="j", **fields):
    return event("specialist_start", jobId=job, **fields)


def stop(job="j", **fields):
    return event("specialist_stop", **{"jobId": job, "status": "ok", "summary": ANSWER} | fields)


def carriers(session, words=ANSWER, **params):
    """The call of each result that has the words, or else the message's role."""
    events = session.call("session/messages", **params)["events"]
    found = [one["payload"] for one in events if words in json.dumps(one["payload"])]
    return [one.get("toolCallId") or one["role"] for one in found]


LOST = result("a", status="interrupted")
WAIT = call("w", arguments={"job": "j"})
CASES = {
    "named by the stop": ([call("a"), call("b"), stop(toolCallId="a")], "a"),
    "named by the start": ([call("a"), call("b"), start(toolCallId="a"), stop()], "a"),
    "the only call that was running": ([call("a"), start(), LOST, stop()], "a"),
    "one of two that were running": ([call("a"), call("b"), start(), stop()], "user"),
    "a call that was lost before the start": ([call("a"), LOST, start(), stop()], "user"),
    "a call before the prompt": ([call("a"), message("user"), start(), stop()], "user"),
    "a call that names the job": ([call("a"), start(), result("a"), WAIT, stop()], "w"),
    "in the background": ([call("a"), result("a", output="begun"), stop(toolCallId="a")], "user"),
    "ended before it was said to have begun": (
        [call("a"), stop(toolCallId="a"), result("a", output="begun")],
        "user",
    ),
    "the result repeats it": ([call("a"), start(), stop(), result("a", output=ANSWER)], "a"),
    "the result came first": ([call("a"), result("a", output=f"Done: {ANSWER}"), stop()], "a"),
    "the wait repeats it": ([start(), WAIT, stop(), result("w", output={"j": ANSWER})], "w"),
    "with no call": ([stop()], "user"),
    "a call that a summary covers": ([call("a"), compaction(2), stop(toolCallId="a")], "user"),
    "a second task": ([call("a"), stop(toolCallId="a", summary="x"), stop(toolCallId="a")], "user"),
}


@pytest.mark.parametrize(("log", "carrier"), CASES.values(), ids=CASES)
def test_an_answer_arrives_once(session, log, carrier):
    session.append(message("user"), *log)
    assert carriers(session) == [carrier]
    for format in ("anthropic", "openai-chat", "openai-responses"):
        got = session.call("session/messages", format=format)
        assert json.dumps(got["messages"]).count(ANSWER) == 1


def test_what_a_result_leaves_out_follows_as_a_message(session):
    failure = stop(toolCallId="a", status="error", error="tests failed", output={"tables": 3})
    session.append(call("a"), failure, result("a", output=ANSWER))
    assert carriers(session) == ["a"]
    assert session.call("session/messages")["events"][-1]["payload"]["content"] == (
        '[The subagent of job j has failed.]\nError: tests failed\nOutput: {"tables":3}'
    )


def test_an_answer_whose_call_does_not_fit_comes_as_a_message(session):
    session.append(message("user"), call("a"), *[message("assistant")] * 30, stop(toolCallId="a"))
    assert (carriers(session), carriers(session, maxBytes=800)) == (["a"], ["user"])


def test_a_report_is_charged_to_a_budget_once(session):
    older = [message("assistant", "older " * 100)] * 20
    session.append(message("user"), *older, call("a"), stop(toolCallId="a", summary="x" * 4000))
    got = session.call("session/messages", maxBytes=10_000)
    assert carriers(session, "x" * 4000, maxBytes=10_000) == ["a"]
    assert 9000 < len(json.dumps(got["events"], separators=(",", ":"))) <= 10_000


def test_a_failure_that_is_delivered_after_a_kill(spawn):
    host = spawn().initialize()
    parent = host.open("parent")
    parent.append(message("user"), call("a"), call("b"), start("child"))
    host.call("run/prepare", newSession="child", callingSession="parent", toolCallId="b")
    host.kill()
    host = spawn().initialize()
    host.call("restore/claim", session="parent", claimId="claim")
    outcome = {"exitCode": 1, "error": "tests failed", "summary": ANSWER, "output": {"tables": 3}}
    host.call("restore/deliver", session="child", **outcome)
    parent = host.open("parent")
    lost, answered = parent.call("session/messages", format="anthropic")["messages"][-1]["content"]
    assert "interrupted" in lost["content"][0]["text"]
    assert (answered["tool_use_id"], answered["is_error"]) == ("b", True)
    assert answered["content"][0]["text"].splitlines() == [
        "[The subagent of job child has failed.]",
        "Error: tests failed",
        f"Summary: {ANSWER}",
        'Output: {"tables":3}',
    ]
    line = parent.call("session/resumeContext")["lines"][-1]
    assert line.endswith(f"status: error; job: child; error: tests failed; summary: {ANSWER}")


def test_an_older_stop_finds_its_call_in_the_childs_record(sidecar):
    parent = sidecar.open("parent")
    parent.append(message("user"), call("a"), call("b"), start())
    sidecar.call("run/prepare", newSession="a:child", callingSession="parent", toolCallId="b")
    parent.append(stop() | {"id": "delivered:a:child:1700000000000:2"})
    parent.append(stop("k", summary="orphan") | {"id": "delivered:deleted:1700000000000:2"})
    assert (carriers(parent), carriers(parent, "orphan")) == (["b"], ["user"])
