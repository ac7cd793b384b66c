"""Several calls as one: all take effect, or none."""

import pytest

import agent_sidecar_protocol as wire
from agent_sidecar_protocol.client import Sidecar
from tests.harness import Refused, event


def call(method, /, **params):
    return {"method": method, "params": params}


APPEND = call("event/append", events=[event("note") | {"turnId": "t"}])
SET = call("metadata/set", key="k", value="v")


def test_results_come_in_order_and_reads_see_earlier_writes(session):
    read = call("metadata/get", key="k", session=session.id)
    calls = [read, SET, APPEND, read, call("turn/deleteAll"), {"method": "turn/list"}]
    results = session.call("session/batch", calls=calls)
    assert results == [None, None, {"sequences": [1]}, "v", None, []]
    assert session.call("session/batch", calls=[]) == []


@pytest.mark.parametrize(
    ("last", "kind", "words"),
    [
        (call("metadata/set", key="k", value="w", expected={"value": None}), "conflict", "'k'"),
        (call("turn/create"), "invalidParams", "params.turnId"),
        (call("session/fork"), "invalidParams", "session/fork cannot be in a batch"),
        (call("session/batch", calls=[]), "invalidParams", "cannot hold another"),
        (call("no/such"), "invalidParams", "no/such"),
        (call("turn/list", session="another"), "invalidParams", "params.session"),
    ],
)
def test_a_failure_undoes_the_batch_and_spares_its_neighbours(session, last, kind, words):
    _, batch, _ = session.pipeline(
        [
            ("metadata/set", {"key": "before", "value": ""}),
            ("session/batch", {"calls": [APPEND, SET, last]}),
            ("metadata/set", {"key": "after", "value": ""}),
        ]
    )
    with pytest.raises(Refused) as refusal:
        batch.result()
    assert refusal.value.kind == kind
    assert refusal.value.message.startswith("calls[2]: ")
    assert words in refusal.value.message
    assert session.call("metadata/getMany", prefix="") == {"after": "", "before": ""}
    assert session.events() == session.turn_ids() == []


def test_a_watcher_hears_of_a_batch_and_it_outlives_a_kill(spawn):
    writer, watcher = spawn().initialize(), spawn().initialize()
    session = writer.open("s")
    watcher.call("session/subscribe", session="s")
    session.call("session/batch", calls=[APPEND, SET])
    writer.kill()
    while watcher.next_message("session/changed")["params"]["lastSequence"] != 1:
        pass
    assert watcher.open("s").call("metadata/get", key="k") == "v"


def test_python_passes_call_objects_and_gets_typed_results(data_dir):
    append = wire.AppendEvents(session="s", events=[wire.NewEvent(type="note")])
    claim = wire.SetMetadata(session="s", key="k", value="v", expected=wire.Expected(value=None))
    batch = wire.Batch(session="s", calls=[append, claim, wire.BatchedCall(method="turn/list")])
    with Sidecar(data_dir=data_dir) as sidecar:
        sidecar.call(wire.OpenSession(session="s"))
        assert sidecar.call(batch) == [wire.Appended(sequences=[1]), None, []]
        with pytest.raises(wire.SidecarError) as refusal:
            sidecar.call(batch)
    assert refusal.value.details == {"index": 1, "value": "v"}
    with pytest.raises(TypeError, match="turn_ids is a string"):
        wire.Batch(session="s", calls=[wire.DeleteLocalTurns(session="s", turn_ids="abc")])
