"""Usage that a host can bill."""

from tests.harness import event
from tests.harness.events import message


def spend(session, turn, cost, **payload):
    used = event("provider_usage", cost=cost, **payload)
    session.append(message("user") | {"turnId": turn}, used | {"turnId": turn})


def costs(session, **params):
    usage = session.call("session/usage", **params)
    return usage["total"]["cost"], {one["turnId"]: one["usage"]["cost"] for one in usage["turns"]}


def test_it_is_split_by_model_and_the_sessions_model_stands_in(shared_sidecar):
    session = shared_sidecar.prepare(model="usual")
    for cost, model in ((1, "small"), (2, None), (4, "small")):
        spend(session, "t", cost, model=model)
    assert "models" not in session.call("session/usage")
    models = session.call("session/usage", byModel=True)["models"]
    assert {one["model"]: one["usage"]["cost"] for one in models} == {"small": 5, "usual": 2}


def test_what_was_spent_stays_spent_through_rewinds_and_undos(session):
    spend(session, "t1", 1)
    spend(session, "t2", 2)
    spend(session, "t2", 2)
    rewound = session.call("session/rewind", turnId="t1", files=False)
    assert costs(session) == (5, {"t1": 1})
    assert len(session.call("event/list")["events"]) == 2

    spend(session, "t3", 8)
    undone = session.call("session/undoRewind", undoId=rewound["undoId"])
    assert costs(session) == (13, {"t1": 1, "t2": 4})
    session.call("session/undoRewind", undoId=undone["undoId"])
    assert costs(session) == (13, {"t1": 1, "t3": 8})
    session.call("session/rewind", turnId="t1", at="start", files=False)
    assert costs(session) == (13, {})
    assert costs(session.fork()) == (0, {})


def test_subagents_count_on_request_in_the_turn_that_started_them(shared_sidecar):
    parent = shared_sidecar.prepare()
    spend(parent, "t1", 1)
    spend(parent, "t2", 2)
    child = shared_sidecar.prepare(callingSession=parent.id, forkThread=parent.id)
    spend(child, "job", 4)
    grandchild = shared_sidecar.prepare(callingSession=child.id)
    spend(grandchild, "job", 8)
    assert costs(parent) == (3, {"t1": 1, "t2": 2})
    assert costs(parent, subagents=True) == (15, {"t1": 1, "t2": 14})
    parent.call("session/rewind", turnId="t1", files=False)
    assert costs(parent, subagents=True) == (15, {"t1": 1})

    grandchild.call("session/close")
    grandchild.call("session/delete")
    usage = parent.call("session/usage", subagents=True)
    assert usage["total"]["cost"] == 7 and grandchild.id in usage["warnings"][0]
