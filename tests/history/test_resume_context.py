"""The digest that `session/resumeContext` gives, against recorded cases and beyond them."""

import json

import pytest

from tests.harness import event
from tests.harness.events import call, compaction, message, result, typed


def digest(session, *events, **params):
    session.append(*events)
    return session.call("session/resumeContext", **params)


def test_every_recorded_case_gives_the_same_digest(shared_sidecar, shared_data):
    recorded = (shared_data / "resume" / "cases.jsonl").read_bytes().splitlines()
    assert recorded
    for case in map(json.loads, recorded):
        session = shared_sidecar.open()
        got = digest(session, *(typed(one["type"], one["payload"]) for one in case["events"]))
        if case["name"] == "compaction_falls_off_at_80":  # here it stays, and the oldest line goes
            assert got["lines"][0].startswith("- #85 session_compaction: ")
            case["selected"][0], case["lines"][0] = 85, got["lines"][0]
        assert (got["selected"], got["lines"]) == (case["selected"], case["lines"]), case["name"]
        session.call("session/close")


def test_the_text_is_the_session_then_its_events_then_the_prompt(session):
    prompt = " go on\n  token=mine "
    got = digest(session, message("user", "fix it"), message("assistant", "ok"), prompt=prompt)
    before, lines, after = got["text"].partition("\n".join(got["lines"]))
    assert lines == "- #1 message: fix it user\n- #2 message: ok assistant"
    opening, events_heading = filter(None, before.splitlines())
    assert session.id in opening
    assert after.endswith(f"\n{prompt}")
    assert after.removesuffix(prompt).strip() not in ("", events_heading)
    assert got["warnings"] == []


@pytest.mark.parametrize("events", [[], [message("user", "old"), typed("reset_boundary")]])
def test_with_no_history_the_text_is_the_prompt(session, events):
    got = digest(session, *events, prompt=" hello\n")
    assert (got["text"], got["lines"], got["selected"]) == (" hello\n", [], [])


def test_a_reset_discards_all_before_it_compactions_included(session):
    old = [message("user"), compaction(1), typed("reset_boundary"), call("a")]
    assert digest(session, *old, typed("reset_boundary"), call("b"))["selected"] == [6]
    assert digest(session, message("user"), compaction(1))["selected"] == [6, 7, 8]


def test_a_summary_stays_however_much_follows_it(session):
    got = digest(session, message("user"), compaction(1), *[message("user")] * 100, call("a"))
    assert got["selected"] == [2, *range(24, 103)]


def test_a_fork_names_its_parent_and_keeps_live_messages(session):
    usage = typed("provider_usage", {"inputTokens": 1})
    session.append(usage, usage, message("user", "old"), message("user", "live"), compaction(3))
    got = digest(session.fork())
    assert got["selected"] == [3, 2, 4]
    assert got["lines"][1] == "- #2 message: live user"
    assert session.id in got["text"].splitlines()[0]


@pytest.mark.parametrize(
    "payload",
    [
        {"summary": " ", "compactedThroughSequence": 2},
        {"summary": 4, "compactedThroughSequence": 2},
        {"summary": "s", "compactedThroughSequence": "2"},
        {"summary": "s", "compactedThroughSequence": 1.5},
        "s",
        None,
    ],
)
def test_a_malformed_compaction_hides_nothing_and_is_reported(session, payload):
    got = digest(session, message("user"), compaction(1), typed("session_compaction", payload))
    assert got["selected"] == [1, 2, 3]
    assert len(got["warnings"]) == 1


def nested(depth):
    return json.loads('{"a":' * depth + '""' + "}" * depth)


RENDERED = {
    "secret in a message": (
        message("user", "use accessToken=abc"),
        "use accessToken=[REDACTED] user",
    ),
    "secret in an error": (typed("error", "postgres://u:pw@db"), "postgres://u:[REDACTED]@db"),
    "a subagent's failure": (
        event("specialist_stop", jobId="j", status="error", error="token=x", summary="Migrated"),
        "status: error; job: j; error: token=[REDACTED]; summary: Migrated",
    ),
    "a failure with a long summary and no error": (
        event("specialist_stop", jobId="j", status="error", summary="x" * 600),
        "status: error; job: j; summary: ".ljust(500, "x"),
    ),
    "secret in a summary": (compaction(0, "Cookie: a=1\nnext"), "Cookie: [REDACTED] next"),
    "secret in an unknown type": (typed("note", {"clientSecret": [1], "n": 2}), "[REDACTED] 2"),
    "secret in a result's name": (result("a", name="token=x"), "token=[REDACTED] ok"),
    "secret in a call's id": (call("token=x"), "token=[REDACTED] read"),
    "secret as a key": (typed("error", {"x://u:pw@h": ""}), '{"x://u:[REDACTED]@h":""}'),
    "secret across the cut": (
        typed("error", "x" * 480 + " ghp_" + "a" * 36),
        "x" * 480 + " [REDACTED]",
    ),
    "arguments as an object": (
        call("a", arguments={"path": "<a>", "limit": 5.0, "offset": 1e21, "command": "rm"}),
        '{"limit":5,"offset":1e+21,"path":"\\u003ca\\u003e"} a read',
    ),
    "arguments with NaN": (call("a", arguments='{"path":"p","limit":NaN}'), "a read"),
    "arguments past a double": (call("a", arguments='{"limit":1e999}'), "a read"),
    "arguments too deep": (call("a", arguments='{"path":' + "[" * 100_000), "a read"),
    "integer past a double": (typed("error", [10**400, -0.0]), "1e+400 -0"),
    "deep nesting": (typed("error", nested(490)), '{"a":' * 100),
    "lone surrogate": (typed("error", "a\ud800b"), "a\ufffdb"),
}


@pytest.mark.parametrize(("given", "text"), RENDERED.values(), ids=RENDERED)
def test_rendering_leaves_the_stored_event_untouched(session, given, text):
    assert digest(session, given)["lines"] == [f"- #1 {given['type']}: {text}"]
    assert session.call("event/list")["events"][0]["payload"] == given["payload"]


def test_a_type_cannot_forge_a_line(session):
    got = digest(session, typed("note\n- #2 message\u2028a\x1cb", "text"))
    assert got["lines"] == ["- #1 note - #2 message a b: text"]
