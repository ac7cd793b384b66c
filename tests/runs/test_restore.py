"""What a dead host left unfinished is found, claimed once, and delivered once."""

import shutil
import uuid

import pytest

from tests.harness import Refused, check, event, next_millisecond, outcome, wait_until, write_lock


def assistant(stop_reason=None, **more):
    stop = {"stopReason": stop_reason} if stop_reason else {}
    return event("message", role="assistant", content="text", **stop, **more)


def call(call_id):
    return event("tool_call", id=call_id, name="bash", arguments={})


def result(call_id, status="ok"):
    return event("tool_result", toolCallId=call_id, name="bash", status=status)


def exited(kind):
    return event("session_exit", kind=kind, reason="")


USER = event("message", role="user", content="go")
INIT = event("session_init", agent="scout", task="look", tools=["bash"])
ISOLATED = event("session_init", agent="scout", task="look", tools=[], isolated=True)
RESET = event("reset_boundary")
TOMBSTONE = event("tombstone")
RESTORED = event("turn_restored", claimId="earlier", attempt=1)
NO_CREDENTIAL = assistant("error", errorKind="credential_unavailable")
STARTED = event("specialist_start", jobId="job")


def left(sidecar, *events, parent=None, **params):
    """A session with these events that nobody owns."""
    session = sidecar.prepare(callingSession=parent and parent.id, **params)
    session.append(*events)
    session.call("run/release")
    return session


def verdicts(plan):
    """By session: its reason for being skipped, or the ids of its pending calls."""
    skipped = {one["session"]: one["reason"] for one in plan["skipped"]}
    pending = {one["session"]: [c["id"] for c in one["pendingCalls"]] for one in plan["restore"]}
    assert len(skipped | pending) == len(plan["skipped"] + plan["restore"])
    return skipped | pending


def planned(session, **params):
    return verdicts(session.call("restore/plan", **params))


def added(session, count):
    """What follows the first `count` events, in brief."""
    fields = {"tool_result": ("toolCallId", "status"), "turn_restored": ("claimId", "attempt")}
    return [tuple(e["payload"][f] for f in fields[e["type"]]) for e in session.events()[count:]]


TURNS = {
    "nothing": ([], "empty"),
    "no turn event": ([INIT, event("error", message="x")], "empty"),
    "cleared": ([USER, call("a"), RESET], "reset"),
    "asked after clearing": ([call("a"), RESET, call("b")], ["b"]),
    "no credential": ([USER, NO_CREDENTIAL], []),
    "no credential, then a normal exit": ([USER, NO_CREDENTIAL, exited("normal")], []),
    "normal exit": ([USER, call("a"), exited("normal")], "exited_normally"),
    "normal exit after an answer": ([USER, assistant(), exited("normal")], "exited_normally"),
    "normal exit, then another": ([USER, exited("normal"), exited("signal")], "exited_normally"),
    "normal exit before the turn": ([exited("normal"), USER], []),
    **{kind: ([USER, exited(kind)], []) for kind in ("signal", "fatal", "process_exit")},
    "about to use a tool": ([USER, assistant("tool_use")], []),
    "answered": ([USER, assistant()], "completed"),
    "stopped": ([USER, assistant("stop"), exited("fatal")], "completed"),
    "aborted": ([USER, assistant("aborted")], "aborted"),
    "failed": ([USER, assistant("error")], "failed"),
    "result after an abort": ([USER, call("a"), assistant("aborted"), result("a")], "aborted"),
    "result after an error": ([USER, assistant("error"), call("a"), result("a")], "failed"),
    "call after an abort": ([USER, assistant("aborted"), call("a")], ["a"]),
    "result after a new prompt": ([assistant("aborted"), USER, call("a"), result("a")], []),
    "unanswered": ([USER], []),
    "usage and errors": ([USER, event("provider_usage"), event("error", message="x")], []),
    "unseen results": ([USER, assistant("tool_use"), call("a"), result("a")], []),
    "calls in order": ([USER, call("z"), call("b"), call("a"), result("b")], ["z", "a"]),
    "call before the last message": ([call("a"), USER, call("b")], ["b"]),
    "result before its call": ([USER, result("a"), call("a")], ["a"]),
    "tombstone": ([USER, TOMBSTONE], "killed"),
    "tombstone outlasts clearing": ([TOMBSTONE, RESET, USER], "killed"),
    "tombstone before other reasons": ([USER, assistant(), TOMBSTONE], "killed"),
    "two attempts": ([USER, RESTORED, RESTORED], []),
    "three attempts": ([USER, *[RESTORED] * 3], "too_many_attempts"),
    "attempts, then a prompt": ([USER, *[RESTORED] * 3, USER], []),
    "attempts, then progress": ([USER, *[RESTORED] * 3, call("a"), result("a")], []),
    "attempts, then a failure": (
        [USER, *[RESTORED] * 3, call("a"), result("a", "error")],
        "too_many_attempts",
    ),
}


@pytest.mark.parametrize(("events", "expected"), TURNS.values(), ids=TURNS)
def test_whether_a_turn_is_unfinished(session, events, expected):
    session.append(*events)
    assert planned(session) == {session.id: expected}
    assert session.events() == events


CHILDREN = {
    "restorable": ([INIT, USER, call("a")], {}, ["a"]),
    "finished before no init": ([USER, assistant()], {}, "completed"),
    "no init": ([USER], {"backgroundJobs": False}, "no_init"),
    "isolated": ([INIT, ISOLATED, USER], {"backgroundJobs": False}, "isolated"),
    "newest init": ([ISOLATED, INIT, USER], {}, []),
    "no jobs": ([INIT, USER, *[RESTORED] * 3], {"backgroundJobs": False}, "no_background_jobs"),
    "forced": ([INIT, USER, *[RESTORED] * 3], {"force": True}, []),
    "killed, though forced": ([INIT, USER, TOMBSTONE], {"force": True}, "killed"),
}


@pytest.mark.parametrize(("events", "params", "expected"), CHILDREN.values(), ids=CHILDREN)
def test_whether_a_child_is_restored(session, events, params, expected):
    session.append(USER, assistant())
    child = left(session.sidecar, *events, parent=session)
    assert planned(session, **params) == {session.id: "completed", child.id: expected}


def test_a_kill_covers_all_descendants(session):
    killed = left(session.sidecar, INIT, USER, TOMBSTONE, parent=session)
    child = left(session.sidecar, INIT, USER, parent=killed)
    grandchild = left(session.sidecar, INIT, USER, assistant(), parent=child)
    below = {child.id: "ancestor_killed", grandchild.id: "ancestor_killed"}
    assert planned(session) == {session.id: "empty", killed.id: "killed", **below}
    assert planned(child) == below
    refusal = child.attempt("restore/claimTurn", claimId="c", lastSequence=2)
    assert refusal == Refused("notRestorable")


def test_the_plan_goes_by_depth_then_age_and_ends_with_the_session_itself(session):
    def child(name, parent, **params):
        next_millisecond()
        name = f"{name}-{session.id}"
        return left(session.sidecar, INIT, USER, parent=parent, newSession=name, **params)

    session.append(USER, call("a"))
    older = child("z", session, taskId="job")
    deep = child("m", older)
    younger = child("a", session)
    child("of-a-fork", session.fork())

    def entry(of, parent, **fields):
        common = {"lastSequence": 2, "pendingCalls": [], "init": INIT["payload"], "jobId": of.id}
        return {"session": of.id, "parent": parent and parent.id, **common, **fields}

    assert session.call("restore/plan") == {
        "restore": [
            entry(older, session, jobId="job"),
            entry(younger, session),
            entry(deep, older),
            entry(session, None, pendingCalls=[{"id": "a", "name": "bash"}], init=None, jobId=None),
        ],
        "skipped": [],
        "undelivered": [],
    }


def test_an_unknown_session_is_not_found_and_not_made(shared_sidecar):
    name = str(uuid.uuid4())
    params = {"session": name, "claimId": "c", "lastSequence": 0}
    methods = ("restore/plan", "restore/claim", "restore/claimTurn", "restore/deliver")
    check(shared_sidecar, [(method, params, Refused("sessionNotFound")) for method in methods])
    assert shared_sidecar.call("session/info", session=name) is None


def test_claiming_a_turn(session):
    def claim(claim_id, last):
        return session.attempt("restore/claimTurn", claimId=claim_id, lastSequence=last)

    session.append(USER, assistant())
    assert claim("c", 2) == Refused("notRestorable")
    assert session.sidecar.received[-1]["error"]["data"]["reason"] == "completed"
    session.append(USER, call("a"), call("b"))
    assert claim("c", 2) == Refused("stalePlan")

    [entry] = session.call("restore/plan")["restore"]
    assert claim("c", 5) == entry
    assert claim("c", 5) == entry
    assert claim("other", 5) == Refused("alreadyClaimed")
    assert added(session, 5) == [("a", "interrupted"), ("b", "interrupted"), ("c", 1)]
    assert planned(session) == {session.id: "owned"}


def test_claiming_a_session_claims_its_whole_plan(session):
    assert session.attempt("restore/claim", claimId="c") == Refused("notRestorable")
    assert session.call("session/info")["running"] is False
    session.append(USER, call("a"))
    child = left(session.sidecar, INIT, USER, call("b"), parent=session)
    done = left(session.sidecar, INIT, USER, assistant(), parent=session)
    plan = session.call("restore/plan")
    check(
        session,
        [
            ("restore/claim", {"claimId": "c"}, plan),
            ("restore/claim", {"claimId": "c"}, plan),
            ("restore/claim", {"claimId": "other"}, Refused("alreadyClaimed")),
        ],
    )
    assert added(session, 2) == [("a", "interrupted"), ("c", 1)]
    assert added(child, 3) == [("b", "interrupted"), ("c", 1)]
    assert planned(session) == {session.id: "owned", child.id: "owned", done.id: "completed"}


def test_the_fourth_attempt_takes_force(session):
    session.append(USER, call("a"))
    for claim_id in "xyz":
        session.call("restore/claim", claimId=claim_id)
        session.call("run/release")
    assert session.attempt("restore/claim", claimId="w") == Refused("notRestorable")
    session.call("restore/claim", claimId="w", force=True)
    assert added(session, 2) == [("a", "interrupted"), ("x", 1), ("y", 2), ("z", 3), ("w", 4)]


def test_what_a_killed_host_ran_is_listed_and_outlives_a_killed_claimant(spawn):
    host, claimant, heir = (each.initialize() for each in [spawn(), spawn(), spawn()])
    for name, events in {"done": [USER, assistant()], "own": [USER, call("a")]}.items():
        host.prepare(newSession=name, cwd="/web").append(*events)
    host.prepare(newSession="parent", cwd="/api").append(USER, assistant())
    host.prepare(newSession="child", callingSession="parent").append(INIT, USER)

    def interrupted(**params):
        return [info["session"] for info in heir.call("restore/list", **params)]

    assert interrupted() == []
    assert verdicts(heir.call("restore/plan", session="own")) == {"own": "owned"}
    assert claimant.attempt("restore/claim", session="own", claimId="c") == Refused(
        "alreadyClaimed"
    )
    host.kill()
    assert interrupted() == ["parent", "own"]
    assert interrupted(cwd="/web") == ["own"]

    assert verdicts(claimant.call("restore/claim", session="own", claimId="c")) == {"own": ["a"]}
    assert interrupted() == ["parent"]
    assert heir.attempt("restore/claim", session="own", claimId="c") == Refused("alreadyClaimed")
    claimant.kill()
    assert verdicts(heir.call("restore/claim", session="own", claimId="d")) == {"own": []}
    assert heir.attempt("event/list", session="own") == Refused("sessionNotOpen")
    assert added(heir.open("own"), 2) == [("a", "interrupted"), ("c", 1), ("d", 2)]


def test_a_claimant_killed_half_way_leaves_all_restorable(spawn, shared_sidecar):
    claimant, heir = spawn(shared_sidecar.data_dir).initialize(), shared_sidecar
    parent = left(heir, USER, call("a"))
    child = left(heir, INIT, USER, call("b"), parent=parent)
    with write_lock(child.database):
        claimant.send("restore/claim", session=parent.id, claimId="lost")
        wait_until(lambda: parent.call("session/info")["running"], "the parent is claimed")
        claimant.kill()
    assert list(verdicts(parent.call("restore/claim", claimId="c"))) == [child.id, parent.id]
    assert added(parent, 2) == [("a", "interrupted"), ("c", 1)]
    assert added(child, 3) == [("b", "interrupted"), ("c", 1)]


def test_of_racing_claimants_exactly_one_wins(spawn, shared_sidecar):
    rivals = [spawn(shared_sidecar.data_dir) for _ in range(2)]
    hosts = [shared_sidecar, *(rival.initialize() for rival in rivals)]
    for method in ("restore/claim", "restore/claimTurn") * 5:
        parent = left(hosts[0], USER, call("a"))
        child = left(hosts[0], INIT, USER, parent=parent)
        replies = [
            host.send(method, session=parent.id, claimId=str(number), lastSequence=2)
            for number, host in enumerate(hosts)
        ]
        lost = [outcome(reply) == Refused("alreadyClaimed") for reply in replies]
        assert sorted(lost) == [False, True, True]
        won = (str(lost.index(False)), 1)
        assert added(parent, 2) == [("a", "interrupted"), won]
        assert added(child, 2) == ([won] if method == "restore/claim" else [])


@pytest.mark.parametrize(
    ("params", "status"),
    [
        ({}, "ok"),
        ({"aborted": True}, "error"),
        ({"exitCode": 2}, "error"),
        ({"error": "no model"}, "error"),
    ],
)
def test_an_outcome_is_delivered_once_to_the_direct_parent(session, params, status):
    parent = left(session.sidecar, STARTED, parent=session)
    child = left(session.sidecar, INIT, USER, assistant(), parent=parent, taskId="job")
    left(session.sidecar, INIT, USER, assistant(), parent=parent, taskId="never started")
    waiting = {"session": child.id, "parent": parent.id, "jobId": "job", "reason": "completed"}
    assert session.call("restore/plan")["undelivered"] == [waiting]

    delivered = {"parent": parent.id, "jobId": "job", "sequence": 2}
    check(child, [("restore/deliver", params, delivered), ("restore/deliver", {}, delivered)])
    [_, stop] = parent.events()
    assert stop["type"] == "specialist_stop"
    assert stop["payload"].items() >= {"jobId": "job", "status": status}.items()
    assert session.events() == []
    assert session.call("restore/plan")["undelivered"] == []


def test_a_job_that_is_started_again_is_delivered_again(session):
    child = left(session.sidecar, INIT, parent=session, taskId="job")
    for sequence in (2, 4):
        session.append(STARTED)
        child.append(USER, assistant())
        assert len(session.call("restore/plan")["undelivered"]) == 1
        assert child.call("restore/deliver")["sequence"] == sequence


def test_a_damaged_or_missing_child_is_skipped_and_named(spawn, sidecar, data_dir):
    parent = left(sidecar, USER, newSession="parent")
    damaged, missing, sound = (
        left(sidecar, INIT, USER, parent=parent, newSession=name)
        for name in ("Damaged/1", "missing", "sound")
    )
    left(sidecar, INIT, USER, parent=damaged, newSession="below")
    sidecar.listed()
    sidecar.stop()
    damaged.database.write_bytes(b"garbage" * 1000)
    shutil.rmtree(missing.folder)

    unreadable = {damaged.id: "unreadable", missing.id: "unreadable"}
    expected = {**unreadable, sound.id: [], "below": [], parent.id: []}
    heir = spawn().initialize()
    assert verdicts(heir.call("restore/plan", session="parent")) == expected
    heir.stop()
    for path in data_dir.glob("catalogue-*"):
        path.unlink()

    heir = spawn().initialize()
    lost = heir.call("session/tree", session="parent")["unreadable"]
    kinds = {one["session"]: one["kind"] for one in lost}
    assert kinds == {damaged.id: "corrupt", missing.id: "sessionNotFound"}
    assert heir.attempt("restore/plan", session=damaged.id) == Refused("corrupt")
    assert verdicts(heir.call("restore/claim", session="parent", claimId="c")) == expected
    assert damaged.database.read_bytes() == b"garbage" * 1000


def test_a_fork_inherits_no_owner_tombstone_attempts_or_jobs(session):
    session.append(USER, STARTED, RESTORED, RESTORED)
    left(session.sidecar, INIT, USER, assistant(), parent=session, taskId="job")
    session.call("restore/claim", claimId="c")
    session.append(TOMBSTONE)

    fork = session.fork()
    assert fork.call("session/info")["running"] is False
    plan = fork.call("restore/claim", claimId="c")
    assert (verdicts(plan), plan["undelivered"]) == ({fork.id: []}, [])
    assert fork.events()[-1] == event("turn_restored", claimId="c", attempt=1)
