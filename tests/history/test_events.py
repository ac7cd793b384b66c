"""The event log: numbering, paging, compaction, storage and usage, through forks and cuts."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import Refused, b64, files_under, integrity, query
from tests.harness.events import compaction, message, typed


def stored(session, **params):
    return session.call("event/list", **{"raw": True, **params})["events"]


def pages(session, **params):
    """The sequence numbers on each page."""
    found, after = [], 0
    while after is not None:
        page = session.call("event/list", after=after, **params)
        found.append([one["sequence"] for one in page["events"]])
        after = page.get("nextCursor")
    return found


def listed(session, **params):
    return [sequence for page in pages(session, **params) for sequence in page]


def usage(**payload):
    return typed("provider_usage", payload)


def in_turn(turn, *events):
    return [{**one, "turnId": turn} for one in events]


def noise(size, seed=1):
    """Text that compression cannot shrink by more than a quarter."""
    return b64(random.Random(seed).randbytes(size * 3 // 4))


def test_events_are_numbered_from_one_and_may_name_a_turn(session):
    assert session.append(typed("a"), *in_turn("t", typed("b"))) == [1, 2]
    assert session.append() == []
    assert session.append(typed("c")) == [3]
    got = [(one["sequence"], one["type"], one.get("turnId")) for one in stored(session)]
    assert got == [(1, "a", None), (2, "b", "t"), (3, "c", None)]
    assert session.turn_ids() == ["t"]


def test_any_payload_comes_back_equal_after_a_kill(spawn):
    long = "\ud800\x00é" * 20_000
    payloads = [None, 0, False, "", [], 10**40, 1.5, {"\udc00": "\x00", "": None}]
    payloads += [long, {"a": [long, long], long: 1}, list(range(20_000))]
    first = spawn().initialize()
    first.open("s").append(*(typed("unknown", payload) for payload in payloads))
    first.kill()
    assert [one.get("payload") for one in stored(spawn().initialize().open("s"))] == payloads


def test_a_batch_with_a_bad_event_stores_none(session):
    refusal = session.attempt("event/append", events=[typed("a"), {"payload": 1}])
    assert refusal == Refused("invalidParams")
    assert session.append(typed("a")) == [1]


def test_an_id_is_stored_once(session):
    one, two = ({**typed("note", name), "id": name} for name in ("one", "two"))
    assert session.append(one, one) == [1, 1]
    assert session.append(two, {**one, "payload": "changed"}, typed("note", "x")) == [2, 1, 3]
    assert [one["payload"] for one in stored(session)] == ["one", "two", "x"]


def test_two_sidecars_share_one_numbering(spawn):
    views = [process.initialize().open("s") for process in [spawn(), spawn()]]

    def write(name, view):
        shared = ({**typed("shared"), "id": str(number)} for number in range(100))
        return [view.append(typed(name), one) for one in shared]

    with ThreadPoolExecutor() as threads:
        ours, theirs = threads.map(write, "ab", views)

    types = {one["sequence"]: one["type"] for one in stored(views[0])}
    assert list(types) == list(range(1, 301))
    assert [(types[a], types[b]) for (a, _), (b, _) in zip(ours, theirs, strict=True)] == [
        ("a", "b")
    ] * 100
    assert [shared for _, shared in ours] == [shared for _, shared in theirs]


def test_pages_cover_the_log_once(session):
    assert pages(session) == [[]]
    session.append(*[typed("note")] * 6)
    assert pages(session, limit=4) == [[1, 2, 3, 4], [5, 6]]
    assert pages(session, limit=3) == [[1, 2, 3], [4, 5, 6]]
    assert stored(session, after=2**62) == []


def test_a_page_of_large_events_ends_early(session):
    session.append(*[typed("note", "x" * 3_000_000)] * 5)
    first, *rest = pages(session)
    assert rest
    assert [sequence for page in [first, *rest] for sequence in page] == [1, 2, 3, 4, 5]


def test_a_compaction_hides_what_it_covers_but_raw_keeps_it(session):
    session.append(*[message("user")] * 3, compaction(2), message("user"))
    assert listed(session) == listed(session, limit=1) == [3, 4, 5]
    assert listed(session, raw=True) == [1, 2, 3, 4, 5]


def test_a_malformed_compaction_falls_back_to_raw_events(session):
    session.append(message("user"), compaction(1, summary=" "))
    assert listed(session) == [1, 2]
    assert len(session.call("event/list")["warnings"]) == 1


def size_once_stopped(sidecar, session):
    assert sidecar.stop() == 0
    return sum(map(len, files_under(session.folder).values()))


def test_an_image_in_a_hundred_events_is_stored_once(sidecar):
    session, image = sidecar.open(), noise(1_000_000)
    for number in range(100):
        session.append(message("user", [{"text": f"look {number}"}, {"image": image}]))
    assert stored(session, after=99)[0]["payload"]["content"] == [
        {"text": "look 99"},
        {"image": image},
    ]
    assert size_once_stopped(sidecar, session) < 2_000_000


def test_a_large_payload_of_short_strings_is_compressed(sidecar):
    session = sidecar.open()
    session.append(typed("note", ["a line of a tool's output"] * 100_000))
    assert size_once_stopped(sidecar, session) < 500_000


def test_a_shared_string_lasts_as_long_as_its_last_event(session):
    image = noise(200_000)
    session.append(*in_turn("a", typed("note", image)), *in_turn("b", typed("note", [image])))
    session.call("turn/delete", turnId="a")
    assert [one["payload"] for one in stored(session)] == [[image]]
    session.call("turn/delete", turnId="b")
    assert query(session.database, "SELECT count(*) FROM contents") == [(0,)]


def totals(input=0, output=0, read=0, write=0, cost=0):
    return {
        "inputTokens": input,
        "outputTokens": output,
        "cacheReadTokens": read,
        "cacheWriteTokens": write,
        "cost": cost,
    }


def test_usage_is_summed_by_turn_and_in_all(session):
    session.append(
        *in_turn("b", usage(inputTokens=1, outputTokens=2, cost=0.5), usage(cacheReadTokens=3)),
        *in_turn(
            "a", usage(promptTokens=10, completionTokens=20, cacheWriteTokens=4, costUsd=0.25)
        ),
        usage(inputTokens=100),
        typed("note", {"inputTokens": 1000}),
        compaction(5),
    )
    first = {"turnId": "b", "usage": totals(1, 2, 3, 0, 0.5)}
    assert session.call("session/usage") == {
        "total": totals(111, 22, 3, 4, 0.75),
        "turns": [first, {"turnId": "a", "usage": totals(10, 20, 0, 4, 0.25)}],
    }
    assert session.fork().call("session/usage") == {"total": totals(), "turns": []}
    session.call("turn/delete", turnId="a")
    assert session.call("session/usage") == {"total": totals(101, 2, 3, 0, 0.5), "turns": [first]}


def test_usage_that_is_not_a_number_counts_for_nothing(session):
    odd = [usage(inputTokens=value, cost=value) for value in ("7", True, None, [1])]
    session.append(*odd, typed("provider_usage", "text"), usage(inputTokens=1))
    assert session.call("session/usage")["total"] == totals(1)


def test_absurd_usage_does_not_break_the_totals(session):
    session.append(*[usage(inputTokens=2**62, cost=1e308)] * 3, usage(cost=10**400))
    session.append(usage(outputTokens=1))
    assert session.call("session/usage")["total"]["outputTokens"] == 1


@pytest.fixture
def compacted(session):
    """Three turns. The last holds a compaction of the first."""
    session.append(
        *in_turn("a", message("user", "one"), usage(inputTokens=1), message("assistant", "two")),
        *in_turn("b", message("user", "three")),
        *in_turn("c", compaction(3), message("user", "four")),
    )
    return session


def test_a_fork_after_a_compaction_keeps_it_renumbered(compacted):
    fork = compacted.fork(turnIdMapping={"a": "A", "b": "B", "c": "C"})
    events = stored(fork)
    assert [one.get("turnId") for one in events] == ["A", "A", "B", "C", "C", None]
    assert events[3]["payload"]["compactedThroughSequence"] == 2
    assert events[5]["type"] == "session_fork"
    assert events[5]["payload"] == {
        "parentSessionId": compacted.id,
        "parentEventCount": 6,
        "copiedEventCount": 5,
        "forkedFromSequence": 6,
    }
    assert listed(fork) == [3, 4, 5, 6]
    assert fork.append(typed("note")) == [7]
    assert listed(compacted) == [4, 5, 6]
    assert integrity(fork.database) == []


def test_a_fork_before_a_compaction_has_none(compacted):
    events = stored(compacted.fork(throughTurnId="b"), raw=False)
    assert [one["type"] for one in events] == ["message"] * 3 + ["session_fork"]


@pytest.mark.parametrize(
    ("method", "params", "left"),
    [
        ("turn/truncateFrom", {"turnId": "c"}, [1, 2, 3, 4]),
        ("turn/deleteAfter", {"turnId": "a"}, [1, 2, 3]),
        ("turn/deleteAll", {}, []),
    ],
)
def test_truncation_undoes_a_compaction_and_reuses_no_number(compacted, method, params, left):
    compacted.call(method, **params)
    assert listed(compacted) == left
    assert compacted.append(typed("note")) == [7]
    assert integrity(compacted.database) == []


def test_a_compaction_in_no_turn_goes_with_the_turns_that_it_covers(session):
    turns = [*in_turn("a", message("user")), *in_turn("b", message("user"))]
    session.append(*turns, compaction(2))
    assert [one["type"] for one in stored(session.fork(throughTurnId="a"))] == [
        "message",
        "session_fork",
    ]
    session.call("turn/deleteAfter", turnId="a")
    assert listed(session) == [1]


def test_events_follow_a_renamed_turn(compacted):
    compacted.call("turn/remapIds", mapping={"a": "b", "b": "a", "c": "c"})
    assert "".join(one["turnId"] for one in stored(compacted)) == "bbbacc"


def test_a_forks_file_holds_no_trace_of_a_dropped_event(session):
    dropped = [message("user", "DROPPED-TEXT"), typed("DROPPED-TYPE", noise(400_000))]
    session.append(*in_turn("a", message("user", "KEPT-TEXT"), usage(model="DROPPED-USAGE")))
    session.append(*in_turn("b", *dropped))
    on_disk = b"".join(files_under(session.fork(throughTurnId="a").folder).values())
    assert b"KEPT-TEXT" in on_disk
    assert b"DROPPED" not in on_disk
    assert len(on_disk) < 300_000


def test_truncation_keeps_what_a_kept_turn_reported_late(session):
    session.append(*in_turn("a", message("user")), *in_turn("b", message("user")))
    session.append(*in_turn("a", usage(inputTokens=5), compaction(2)), typed("note"))
    session.call("turn/truncateFrom", turnId="b")
    assert listed(session) == [1, 3]


def test_an_empty_id_is_no_id(session):
    assert session.append(*[typed("note") | {"id": ""}] * 2) == [1, 2]


def test_a_compaction_that_reaches_past_itself_is_warned_of(session):
    session.append(message("user"), compaction(100))
    assert "#100" in session.call("event/list")["warnings"][0]
