"""Subagents on a forked or a resumed thread, and what they deliver."""

import pytest

from tests.harness import Refused, edit
from tests.harness.events import message


def stops(session):
    return [one["payload"] for one in session.events() if one["type"] == "specialist_stop"]


def test_a_child_can_begin_with_its_callers_history_but_not_its_edits(shared_sidecar):
    parent = shared_sidecar.prepare(cwd="/w")
    parent.append(message("user", "the plan") | {"turnId": "t"})
    parent.call("fileEdit/store", edit=edit("t", "c", after="1"))
    child = shared_sidecar.prepare(callingSession=parent.id, forkThread=parent.id, agent="helper")
    assert child.events()[0] == message("user", "the plan")
    assert child.call("fileEdit/list") == []
    [_, about] = parent.call("session/tree")["sessions"]
    assert (about["kind"], about["parent"], about["agent"]) == ("child", parent.id, "helper")
    assert child.call("restore/deliver")["parent"] == parent.id


def test_a_resumed_thread_answers_the_call_that_resumed_it(shared_sidecar):
    parent = shared_sidecar.prepare()
    child = shared_sidecar.prepare(callingSession=parent.id, toolCallId="first")
    child.append(message("user", "one"))
    child.call("restore/deliver", output={"passed": 3})
    again = shared_sidecar.call(
        "run/prepare", callingSession=parent.id, resumeThread=child.id, toolCallId="second"
    )
    assert (again["session"], again["created"]) == (child.id, False)
    assert "one" in again["context"]["text"]
    child.append(message("user", "two"))
    child.call("restore/deliver", error="tests failed", output=[0])
    child.append(message("user", "three, with no call of its own"))
    child.call("restore/deliver")
    job = {"jobId": child.id}
    assert stops(parent) == [
        job | {"status": "ok", "output": {"passed": 3}, "toolCallId": "first"},
        job | {"status": "error", "error": "tests failed", "output": [0], "toolCallId": "second"},
        job | {"status": "ok"},
    ]
    stranger = shared_sidecar.prepare().id
    refusal = shared_sidecar.attempt("run/prepare", callingSession=stranger, resumeThread=child.id)
    assert refusal == Refused("notResumable")


@pytest.mark.parametrize(
    "params",
    [
        {"forkThread": "a"},
        {"resumeThread": "a"},
        {"callingSession": "p", "forkThread": "a", "resumeThread": "a"},
        {"callingSession": "p", "resumeThread": "a", "newSession": "n"},
    ],
)
def test_a_thread_needs_a_caller_and_no_rival(shared_sidecar, params):
    assert shared_sidecar.attempt("run/prepare", **params) == Refused("conflictingOptions")
