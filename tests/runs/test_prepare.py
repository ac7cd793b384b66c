"""`run/prepare` in each of its modes, ownership, and the family that forks and children make."""

import uuid

import pytest

from tests.harness import Refused, check, event, next_millisecond

ASKED = event("message", role="user", content="add retries")
SETTINGS = {"title": "Retries", "cwd": "/w", "model": "small", "provider": "local", "tag": "ci"}


def fresh():
    return str(uuid.uuid4())


def info(session, *fields):
    found = session.call("session/info")
    return tuple(found[field] for field in fields)


def finished(sidecar, **params):
    """A session that has run and is free again, written later than any before it."""
    next_millisecond()
    session = sidecar.prepare(**params)
    session.append(ASKED)
    session.call("run/release")
    return session


def test_a_new_session_is_open_owned_and_has_no_digest(shared_sidecar):
    name = fresh()
    run = shared_sidecar.call(
        "run/prepare", newSession=f" {name}\n", resume=" ", fork="", prompt=" go ", **SETTINGS
    )
    assert (run["session"], run["created"]) == (name, True)
    assert run["context"] == {"text": " go ", "lines": [], "selected": [], "warnings": []}
    expected = {**SETTINGS, "kind": "ordinary", "parent": None, "root": None, "running": True}
    assert run["info"].items() >= expected.items()
    check(
        shared_sidecar,
        [
            ("session/info", {"session": name}, run["info"]),
            ("session/dataDir", {"session": name}, run["dataDir"]),
            ("turn/list", {"session": name}, []),
            ("session/close", {"session": name}, None),
            ("turn/list", {"session": name}, Refused("sessionNotOpen")),
        ],
    )


def test_resuming_gives_the_digest_and_restores_nothing(shared_sidecar):
    session = finished(shared_sidecar)
    call = event("tool_call", id="c", name="ls")
    session.append(call)
    run = shared_sidecar.call("run/prepare", resume=f" {session.id} ", prompt="go on")
    assert (run["session"], run["created"], run["info"]["running"]) == (session.id, False, True)
    assert run["context"]["lines"] == ["- #1 message: add retries user", "- #2 tool_call: c ls"]
    assert run["context"] == session.call("session/resumeContext", prompt="go on")
    assert session.events() == [ASKED, call]


def test_the_latest_is_the_last_written_resumable_session(sidecar):
    def resumed(**params):
        session = sidecar.prepare(resumeLatest=True, **params)
        session.call("run/release")
        return session.id

    assert sidecar.attempt("run/prepare", resumeLatest=True) == Refused("nothingToResume")
    first = finished(sidecar, cwd="/web")
    child = finished(sidecar, callingSession=first.id, cwd="/web")
    second = finished(sidecar, cwd="/web")
    fork = finished(sidecar, fork=first.id, cwd="/api")
    child.append(ASKED)
    assert resumed(cwd="/web", anyCwd=True) == fork.id
    assert resumed() == fork.id
    assert resumed(cwd="/web") == second.id
    assert resumed(resume=first.id) == first.id
    next_millisecond()
    second.append(ASKED)
    assert resumed() == second.id


def test_a_fork_takes_after_its_parent_and_gets_its_digest(shared_sidecar):
    parent = shared_sidecar.prepare(**SETTINGS)
    parent.append(event("provider_usage", inputTokens=1), ASKED)
    run = shared_sidecar.call("run/prepare", fork=parent.id, model="large", prompt="again")
    expected = {
        "kind": "fork",
        "parent": parent.id,
        "title": "Retries (fork)",
        "cwd": "/w",
        "model": "large",
        "provider": "local",
        "running": True,
    }
    assert run["info"].items() >= expected.items()
    assert run["context"]["lines"] == ["- #2 message: add retries user"]
    assert parent.id in run["context"]["text"]
    assert run["context"]["text"].endswith("again")
    marker = event(
        "session_fork",
        parentSessionId=parent.id,
        parentEventCount=2,
        copiedEventCount=1,
        forkedFromSequence=2,
    )
    assert shared_sidecar.open(run["session"]).events() == [ASKED, marker]


def test_the_digest_of_a_cut_fork_holds_nothing_of_the_dropped_turns(shared_sidecar):
    parent = shared_sidecar.prepare()
    later = event("message", role="user", content="dropped")
    parent.append(ASKED | {"turnId": "t1"}, later | {"turnId": "t2"})
    run = shared_sidecar.call("run/prepare", fork=parent.id, throughTurnId="t1")
    assert run["context"]["lines"] == ["- #1 message: add retries user"]
    assert run["info"]["title"] is None


def test_a_refusal_writes_nothing(sidecar):
    parent = finished(sidecar, newSession="parent")
    child = finished(sidecar, newSession="child", callingSession="parent")
    finished(sidecar, newSession="other")

    def stored():
        folders = sorted(path.name for path in parent.folder.parent.iterdir())
        return folders, sidecar.call("session/list"), parent.events(), child.events()

    before = stored()
    refusals = [
        ({"fork": "parent", "resume": "parent"}, "conflictingOptions"),
        ({"fork": "parent", "resumeLatest": True}, "conflictingOptions"),
        ({"fork": "parent", "callingSession": "parent"}, "conflictingOptions"),
        ({"resume": "parent", "callingSession": "parent"}, "conflictingOptions"),
        ({"resume": "parent", "newSession": "new"}, "conflictingOptions"),
        ({"fork": "absent", "resume": "absent"}, "conflictingOptions"),
        ({"resume": "absent"}, "sessionNotFound"),
        ({"resume": "absent", "resumeLatest": True}, "sessionNotFound"),
        ({"fork": "absent", "newSession": "new"}, "sessionNotFound"),
        ({"callingSession": "absent", "newSession": "new"}, "sessionNotFound"),
        ({"newSession": "parent", "title": "changed"}, "alreadyExists"),
        ({"newSession": "other", "fork": "parent"}, "alreadyExists"),
        ({"newSession": "other", "callingSession": "parent"}, "alreadyExists"),
        ({"fork": "parent", "throughTurnId": "absent"}, "turnNotFound"),
        ({"resume": "child"}, "notResumable"),
        ({"resumeLatest": True, "cwd": "/elsewhere"}, "nothingToResume"),
        ({"resume": 7}, "invalidParams"),
        ({"newSession": "x" * 5000}, "invalidParams"),
    ]
    check(sidecar, [("run/prepare", params, Refused(kind)) for params, kind in refusals])
    assert stored() == before
    child.call("session/close")
    assert child.attempt("turn/list") == Refused("sessionNotOpen")


def test_a_session_has_one_owner_until_it_is_released_or_the_owner_dies(spawn, shared_sidecar):
    second = spawn(shared_sidecar.data_dir).initialize()
    mine = shared_sidecar.prepare()
    assert second.attempt("run/prepare", resume=mine.id) == Refused("alreadyClaimed")
    assert second.attempt("run/own", session=mine.id) == Refused("sessionNotOpen")

    theirs = second.open(mine.id)
    assert theirs.append(ASKED) == [1]
    theirs.call("run/release")
    assert theirs.attempt("run/own") == Refused("alreadyClaimed")
    assert info(theirs, "running", "interrupted") == (True, False)

    mine.call("run/own")
    mine.call("run/release")
    theirs.call("run/own")
    assert mine.attempt("run/own") == Refused("alreadyClaimed")
    second.kill()
    assert info(mine, "running", "interrupted") == (False, True)
    mine.call("run/own")


def test_lineage_and_the_tree(shared_sidecar):
    def made(**params):
        return finished(shared_sidecar, **params)

    root = made()
    child = made(callingSession=root.id, agent="scout", taskId="job", toolCallId="call")
    fork = made(fork=root.id)
    grandchild = made(callingSession=child.id)
    forks_child = made(callingSession=fork.id)
    assert info(child, "agent", "taskId", "toolCallId") == ("scout", "job", "call")
    lineage = {
        root: ("ordinary", None, None, 0),
        child: ("child", root.id, root.id, 1),
        fork: ("fork", root.id, root.id, 0),
        grandchild: ("child", child.id, root.id, 2),
        forks_child: ("child", fork.id, root.id, 1),
    }
    assert {one: info(one, "kind", "parent", "root", "depth") for one in lineage} == lineage

    def tree(session):
        return [one["session"] for one in session.call("session/tree")["sessions"]]

    order = tree(root)
    assert sorted(order) == sorted(one.id for one in lineage)
    for pair in ((root, child), (child, fork), (child, grandchild), (fork, forks_child)):
        assert order.index(pair[0].id) < order.index(pair[1].id)
    assert tree(child) == [child.id, grandchild.id]
    assert shared_sidecar.attempt("session/tree", session=fresh()) == Refused("sessionNotFound")


@pytest.mark.parametrize(
    ("method", "source"),
    [("run/prepare", "callingSession"), ("run/prepare", "fork"), ("session/fork", "session")],
)
def test_a_session_cannot_become_its_own_ancestor(shared_sidecar, method, source):
    root = finished(shared_sidecar)
    child = finished(shared_sidecar, callingSession=root.id)
    grandchild = finished(shared_sidecar, callingSession=child.id)
    root.call("session/delete", permanent=True)
    params = {source: grandchild.id, "newSession": root.id}
    assert shared_sidecar.attempt(method, **params) == Refused("conflict")
    assert not root.folder.exists()
