"""`session/messages` gives a history that a model API accepts."""

import json
import random
import re
import sqlite3
from contextlib import closing

from tests.harness import Refused, event
from tests.harness.events import call, compaction, message, result, typed


def messages(session, *events, **params):
    session.append(*events)
    return session.call("session/messages", **params)


def sequences(history):
    """A result that was made up is 0."""
    return [one["sequence"] for one in history["events"]]


def payload(history, place):
    return history["events"][place]["payload"]


def size(events):
    return len(json.dumps(events, ensure_ascii=False, separators=(",", ":")).encode())


def assert_paired(events):
    ids = []
    remaining = iter(events)
    for one in remaining:
        assert one["type"] != "tool_result"
        if one["type"] == "tool_call":
            ids.append(one["payload"]["id"])
            answer = next(remaining)
            assert (answer["type"], answer["payload"]["toolCallId"]) == ("tool_result", ids[-1])
    assert all(isinstance(one, str) and one for one in ids)
    assert len(set(ids)) == len(ids)


def test_an_empty_session_has_no_messages(session):
    assert messages(session) == {"events": [], "trimmed": False, "warnings": []}


def test_only_what_a_model_reads_is_given_and_it_is_not_redacted(session):
    kept = [message("user", "token=abc"), call("a"), result("a", output="whole body")]
    got = messages(session, *kept, typed("provider_usage", {}), typed("note", "x"))
    assert [typed(one["type"], one["payload"]) for one in got["events"]] == kept


def test_an_unanswered_call_is_interrupted_until_its_result_comes(session):
    got = messages(session, call("a"), message("user"))
    assert sequences(got) == [1, 0, 2]
    assert got["events"][1]["payload"]["status"] == "interrupted"
    assert_paired(got["events"])
    assert sequences(messages(session, result("a"))) == [1, 3, 2]


def test_a_real_result_replaces_one_recorded_as_interrupted(session):
    assert sequences(messages(session, call("a"), result("a", status="interrupted"))) == [1, 2]
    assert sequences(messages(session, message("user"), result("a"))) == [1, 4, 3]


def test_parallel_calls_are_each_followed_by_their_result(session):
    assert sequences(messages(session, call("a"), call("b"), result("b"), result("a"))) == [
        1,
        4,
        2,
        3,
    ]


def test_results_without_a_call_and_second_results_are_left_out(session):
    got = messages(session, result("stray"), call("a"), result("a"), result("a"))
    assert len(got["events"]) == 2
    assert_paired(got["events"])


def test_a_reused_id_is_made_distinct_and_keeps_its_own_result(session):
    got = messages(session, call("a"), result("a"), call("a"), result("a"))
    assert sequences(got) == [1, 2, 3, 4]
    assert_paired(got["events"])


def test_a_compaction_comes_first_and_hides_the_pairs_that_it_covers(session):
    got = messages(session, call("a"), result("a"), message("user"), compaction(2))
    assert sequences(got) == [4, 3]
    assert sequences(messages(session, result("a"))) == [4, 3]


def test_a_result_past_a_compaction_brings_back_its_call(session):
    covered = [call("a"), call("b"), result("b", status="interrupted"), call("c"), message("user")]
    assert sequences(messages(session, *covered, compaction(5), message("user"))) == [6, 7]
    got = messages(session, result("b"), result("a"), result("stray"))
    assert sequences(got) == [6, 1, 9, 2, 8, 7]
    assert_paired(got["events"])


def test_a_malformed_compaction_hides_nothing_and_is_reported(session):
    got = messages(session, message("user"), compaction(1, summary=""))
    assert sequences(got) == [1]
    assert len(got["warnings"]) == 1


def test_a_reset_starts_the_history_again(session):
    got = messages(session, call("a"), typed("reset_boundary"), result("a"), message("user"))
    assert sequences(got) == [4]


def test_text_is_well_formed(session):
    got = messages(session, message("user", {"k\udc00": ["\ud800", "😀"]}))
    assert got["events"][0]["payload"]["content"] == {"k\ufffd": ["\ufffd", "😀"]}


def test_a_deep_payload_is_mended_too(session):
    def nested(text):
        return json.loads("[" * 490 + json.dumps(text) + "]" * 490)

    got = messages(session, message("user", nested("\ud800")))
    assert got["events"][0]["payload"]["content"] == nested("\ufffd")


def test_a_budget_is_met_to_the_byte(session):
    whole = messages(session, message("user", "żółć"), call("a"), result("a"))["events"]
    for budget, kept in [
        (size(whole), whole),
        (size(whole) - 1, whole[:1]),
        (size(whole[:1]), whole[:1]),
        (size(whole[:1]) - 1, []),
    ]:
        got = messages(session, maxBytes=budget)
        assert (got["events"], got["trimmed"]) == (kept, kept != whole)


def test_any_log_under_any_budget_is_paired(shared_sidecar):
    chance = random.Random(1)
    odd = [typed(kind, payload) for kind in ("tool_call", "tool_result") for payload in (None, {})]
    ids = ["a", "a", "b", "c", "", 7, ["a"], "\ud800", "\udc00"]
    pool = [message("user"), message("assistant"), *odd, *map(call, ids), *map(result, ids)]
    for _ in range(20):
        session = shared_sidecar.open()
        whole = messages(session, *chance.choices(pool, k=30))["events"]
        assert_paired(whole)
        for budget in chance.sample(range(2, size(whole)), 5):
            kept = messages(session, maxBytes=budget)["events"]
            assert_paired(kept)
            assert size(kept) <= budget
            kept_work, all_work = (
                [one for one in events if one["payload"].get("role") != "user"]
                for events in (kept, whole)
            )
            assert kept_work == all_work[len(all_work) - len(kept_work) :]


def test_one_large_output_is_clipped_and_empties_nothing(session):
    opening = [message("system", "rules"), message("user", "task"), call("a")]
    output = result("a", output=f"start{'ż' * 1_000_000}end")
    got = messages(session, *opening, output, maxBytes=400_000)
    assert (sequences(got), got["trimmed"], got["warnings"]) == ([1, 2, 3, 4], True, [])
    start, gone, end = re.split(r"\n\[(\d+) bytes are clipped\.\]\n", payload(got, 3)["output"])
    assert (start[:5], end[-3:]) == ("start", "end")
    assert len((start + end).encode()) + int(gone) == 2_000_008
    assert 100_000 < size(got["events"]) <= 400_000
    assert session.events()[3] == output


def test_an_image_goes_whole_or_not_at_all_and_arguments_stay_an_object(session):
    image = {"type": "image", "mimeType": "image/png", "data": "iVBORw0KGgoA" + "A" * 6000}
    arguments = json.dumps({"path": "a.py", "body": "x" * 9000})
    session.append(message("user"))
    for name in "abc":
        session.append(call(name, arguments=arguments), result(name, attachments=[image]))
    got = messages(session, maxBytes=24_000)
    assert [payload(got, n)["attachments"] for n in (2, 4, 6)] == [
        *[[{"type": "text", "text": "[An image of 6061 bytes is clipped.]"}]] * 2,
        [image],
    ]
    clipped = json.loads(payload(got, 1)["arguments"])
    assert (clipped["path"], "are clipped" in clipped["body"]) == ("a.py", True)


def test_the_first_and_the_newest_prompt_stay(session):
    work = [message("assistant", "x" * 100)] * 20
    session.append(message("system"), *[message("user"), *work] * 3)
    assert sequences(messages(session, maxBytes=900)) == [1, 2, 44, 63, 64]


def test_a_budget_too_small_for_the_task_says_so(session):
    assert "too small" in messages(session, message("user"), maxBytes=20)["warnings"][0]


def test_a_system_message_survives_a_compaction_but_not_a_reset(session):
    got = messages(session, message("system"), message("user"), compaction(2), message("user"))
    assert sequences(got) == [3, 1, 4]
    assert sequences(messages(session, message("system"))) == [3, 4, 5]  # it was said again
    assert sequences(messages(session, typed("reset_boundary"), message("user"))) == [7]


def test_under_a_budget_old_events_are_not_read(sidecar):
    session = sidecar.open()
    session.append(message("system"), message("user"), *[call("a"), result("a")] * 200)
    session.call("session/close")
    with closing(sqlite3.connect(session.database)) as db, db:
        db.execute("UPDATE events SET payload = x'7b' WHERE sequence BETWEEN 3 AND 300")
    session = sidecar.open(session.id)
    assert session.attempt("session/messages") == Refused("corrupt")
    for params in ({}, {"format": "anthropic"}):
        assert sequences(messages(session, maxBytes=2000, **params))[:2] == [1, 2]


def test_a_watcher_sees_work_under_way_for_as_long_as_its_owner_lives(spawn):
    owner, other = spawn().initialize(), spawn().initialize()
    session = owner.open("s")
    session.call("run/own")
    session.append(message("user"), call("old"), message("user"), call("a"))
    session.append(event("message_delta", messageId="m", content="So far"))

    def states(reader):
        got = messages(reader)
        return payload(got, 2)["status"], payload(got, 5)["status"], payload(got, 6)

    watched, partial = other.open("s"), {"role": "assistant", "content": "So far", "partial": True}
    over = ("interrupted", "interrupted", {**partial, "stopReason": "aborted"})
    assert states(watched) == ("interrupted", "running", partial)
    assert "cut off" not in json.dumps(messages(watched, format="anthropic"))
    assert states(session) == over
    owner.kill()
    assert states(watched) == over
