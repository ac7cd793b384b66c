"""A rewind takes a turn's events and subagents with it, and minds who else is there."""

import pytest

from tests.harness import Refused, event
from tests.harness.events import message
from tests.harness.project import Project, by_path
from tests.harness.snapshot import export, load, refusal


def start_subagent(parent):
    child = parent.sidecar.prepare(callingSession=parent.id)
    parent.append(event("specialist_start", jobId=child.id))
    child.append(event("session_init", task="count"), message("user"))
    child.call("run/release")
    return child


def offered(session):
    return {one["session"] for one in session.call("restore/plan")["restore"]} - {session.id}


def said(session):
    return [one["payload"]["content"] for one in session.events() if one["type"] == "message"]


def rewind(session, turn, **params):
    return session.call("session/rewind", turnId=turn, **params)


def test_the_subagents_of_a_rewound_turn_stay_down_until_an_undo(session):
    session.call("turn/create", turnId="t1")
    kept = start_subagent(session)
    session.call("turn/create", turnId="t2")
    child = start_subagent(session)
    grandchild = start_subagent(child)

    rewound = rewind(session, "t1")
    reasons = {one["session"]: one["reason"] for one in session.call("restore/plan")["skipped"]}
    assert (reasons[child.id], reasons[grandchild.id]) == ("killed", "ancestor_killed")
    assert offered(session) == {kept.id}
    for one in (child, grandchild):
        last = len(one.events())
        assert one.attempt("restore/claimTurn", claimId="c", lastSequence=last) == Refused(
            "notRestorable"
        )
        assert not one.call("session/info")["interrupted"]
    assert child.attempt("restore/deliver", summary="done") == Refused("conflict")

    session.call("turn/create", turnId="t3")
    newer = start_subagent(session)
    undone = session.call("session/undoRewind", undoId=rewound["undoId"])
    assert offered(session) == {kept.id, child.id, grandchild.id}
    session.call("session/undoRewind", undoId=undone["undoId"])
    assert offered(session) == {kept.id, newer.id}


def test_a_further_task_for_an_older_subagent_goes_with_its_turn(session):
    session.append(message("user") | {"turnId": "t1"})
    child = start_subagent(session)
    child.append(message("assistant"))
    session.append(message("user") | {"turnId": "t2"})
    child.append(message("user", "once more"))
    rewind(session, "t1")
    assert offered(session) == set()
    child.append(message("user", "a new task"))
    assert offered(session) == {child.id}


def test_a_snapshot_remembers_who_was_rewound_and_a_checkout_takes_later_subagents(
    session, tmp_path
):
    for turn in ("t1", "t2"):
        session.call("turn/create", turnId=turn)
    start_subagent(session)
    rewind(session, "t1")
    source = export(session, tmp_path)
    assert offered(load(session.sidecar, source)[0]) == set()

    later = start_subagent(session)
    landed = session.sidecar.call("snapshot/checkout", source=str(source))
    assert offered(session) == set()
    session.sidecar.call("snapshot/undoCheckout", undoId=landed["undoId"])
    assert offered(session) == {later.id}


def test_a_subagents_stored_edits_go_back_with_the_turn(session, tmp_path):
    project = Project(session, tmp_path / "work")
    first = project.edits("t1", {"a": b"1"})
    project.edits("t2", {"a": b"2"})
    Project(start_subagent(start_subagent(session)), project.folder).edits(
        "job", {"a": b"3", "b": b"3"}
    )
    assert by_path(project.diff(turnId="t2")["files"], "kind") == {"a": "edit", "b": "create"}
    project.rewind("t1")
    assert project.files() == first


def test_events_that_name_no_turn_go_with_the_turn_that_they_came_in(session):
    session.call("turn/create", turnId="t1")
    session.append(message("user", "one"), event("provider_usage"))
    session.call("turn/create", turnId="t2")
    session.append(message("user", "two"), message("assistant", "late") | {"turnId": "t1"})
    assert said(session.fork(throughTurnId="t1")) == ["one", "late"]
    fork = session.fork(turnIdMapping={"t1": "t1"})
    for one in (session, fork):
        rewound = rewind(one, "t1")
        assert said(one) == ["one", "late"]
        one.call("session/undoRewind", undoId=rewound["undoId"])
        assert said(one) == ["one", "two", "late"]


def test_a_turn_that_is_made_only_at_its_end_takes_its_prompt(session, tmp_path):
    project = Project(session, tmp_path / "work")
    for turn in ("t1", "t2"):
        session.append(message("user", f"ask {turn}"))
        project.checkpoint(turn)
        session.append(message("assistant", f"answer {turn}"))
    project.rewind("t1")
    assert said(session) == ["ask t1", "answer t1"]


@pytest.mark.parametrize("who", ["session", "subagent"])
def test_what_another_process_runs_is_rewound_only_by_force(sidecar, spawn, tmp_path, who):
    project = Project(sidecar.open(), tmp_path / "work")
    session, host = project.session, spawn().initialize()
    project.edits("t1", {"a": b"1"})
    earlier = project.rewind("t1")
    last = project.edits("t2", {"a": b"2"})
    running = host.prepare(**{"resume" if who == "session" else "callingSession": session.id})

    assert running.id in project.rewind("t1", dryRun=True)["warnings"][0]
    for method, params in [
        ("session/rewind", {"turnId": "t1"}),
        ("session/revertFile", {"path": "a"}),
        ("session/undoRewind", {"undoId": earlier["undoId"]}),
    ]:
        error = refusal(sidecar, method, session=session.id, **params)
        assert (error["kind"], error["sessions"]) == ("busy", [running.id])
    assert (project.files(), session.turn_ids()) == (last, ["t1", "t2"])
    project.undo(project.rewind("t1", force=True), force=True)
    host.kill()
    assert project.rewind("t1")["warnings"] == []


def test_a_watcher_hears_of_a_rewind_an_undo_and_a_checkout(session, spawn, tmp_path):
    session.append(message("user") | {"turnId": "t1"})
    source, watcher = export(session, tmp_path), spawn(session.sidecar.data_dir).initialize()
    watcher.call("session/subscribe", session=session.id)

    def heard():
        return watcher.next_message("session/changed")["params"]["rewound"]

    session.append(message("user") | {"turnId": "t2"})
    assert not heard()
    rewound = rewind(session, "t1")
    assert heard()
    session.call("session/undoRewind", undoId=rewound["undoId"])
    assert heard()
    session.sidecar.call("snapshot/checkout", source=str(source))
    assert heard()
    watcher.stop()
