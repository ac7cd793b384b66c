"""Who owns a sandbox, what becomes of it when a run ends, and that none is ever leaked."""

import itertools
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from tests.harness import Refused, Sidecar, b64, event, outcome

HELD = "pause-until-parent-close"
MODES = ["new", "continue", "fork", "inherit"]
STATE_AFTER = {"destroy": "destroyed", "pause": "paused", "keep": "running", HELD: "paused"}
CLOUD = {"provider": "cloud", "capabilities": ["pause", "fork", "exec"]}
DECLARED = [CLOUD, {"provider": "plain"}, {"provider": "slow", "timeoutMs": 1}]
GONE = {"code": 1028, "message": "gone"}
FAULT = {"code": -32603, "message": "out of capacity"}


class Cloud:
    """A host's provider. `faults` maps an operation to its next error."""

    def __init__(self, sidecar):
        self.sidecar, self.states, self.faults, self.asked = sidecar, {}, {}, []
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        while asked := self.sidecar.next_message("sandbox/provide"):
            self.asked.append(asked["params"])
            self.sidecar.answer(asked, **self._reply(**asked["params"]))

    def _reply(self, operation, sandbox, label, **_):
        if operation in ("create", "fork"):
            self.states[label] = "running"  # even if it then fails
        if fault := self.faults.pop(operation, None):
            return {"error": fault}
        if operation == "destroy":
            del self.states[sandbox]
        elif operation in ("pause", "resume"):
            self.states[sandbox] = "paused" if operation == "pause" else "running"
        return {"result": {"sandbox": label if label in self.states else None}}


@pytest.fixture(scope="module")
def cloud(tmp_path_factory):
    sidecar = Sidecar(tmp_path_factory.mktemp("sandboxes") / "data")
    try:
        yield Cloud(sidecar.initialize(sandboxProviders=DECLARED))
    finally:
        sidecar._inbox["sandbox/provide"].put(None)
        sidecar.kill()


@pytest.fixture
def host(cloud):
    return cloud.sidecar


def ref(box):
    return {"provider": box["provider"], "sandbox": box["sandbox"]}


def state(host, box):
    return host.call("sandbox/get", **ref(box))["state"]


def start(session, box=None, mode="new", provider="cloud", **params):
    source = {"source": box["sandbox"], "provider": box["provider"]} if box else {}
    return session.attempt("sandbox/start", **{"provider": provider, **source}, mode=mode, **params)


def end(session):
    return [(one["verb"], one["status"]) for one in session.call("sandbox/end")["actions"]]


@pytest.mark.parametrize("provider", ["memory", "local", "bubblewrap", "cloud"])
def test_every_mode_and_policy_for_a_parent_and_a_child(cloud, host, provider):
    probe = host.attempt("sandbox/create", provider=provider)
    if provider == "bubblewrap" and probe == Refused("notSupported"):
        pytest.skip(probe.message)
    parent = host.prepare()
    child = host.prepare(callingSession=parent.id)
    for session, mode, policy in itertools.product((parent, child), MODES, STATE_AFTER):
        case = (session is child, mode, policy)
        source = {"new": None, "fork": probe, "inherit": probe}.get(mode)
        if mode == "continue":
            source = host.call("sandbox/create", provider=provider)
            host.call("sandbox/pause", **ref(source))
        box = start(session, source, mode, provider, policy=policy)
        if policy == HELD and session is parent:
            assert box == Refused("invalidParams"), case
            continue
        owns = mode != "inherit"
        assert (box["state"], box["owner"]) == ("running", session.id if owns else None), case
        assert bool(source and ref(source) == ref(box)) == (mode in ("continue", "inherit")), case

        assert session.call("sandbox/end") == session.call("sandbox/end"), case
        assert state(host, box) == (STATE_AFTER[policy] if owns else "running"), case
        if policy == HELD:
            end(parent)
            assert state(host, box) == ("destroyed" if owns else "running"), case
        if provider == "cloud":
            assert cloud.states.get(box["sandbox"], "destroyed") == state(host, box), case
        elif box["folder"]:
            assert Path(box["folder"]).exists() == (state(host, box) != "destroyed"), case
        assert state(host, probe) == "running", case


def test_the_parents_setting_comes_before_the_subagents_default(host):
    parent = host.prepare()
    child = host.prepare(callingSession=parent.id)
    for session, given, expected in [
        (child, {"policy": "keep", "defaultPolicy": "pause"}, "keep"),
        (child, {"defaultPolicy": "pause"}, "pause"),
        (child, {}, "destroy"),
        (parent, {"defaultPolicy": "pause"}, "destroy"),
    ]:
        assert start(session, **given)["policy"] == expected
        end(session)


def test_a_refused_start_writes_nothing(host):
    owner, session = host.prepare(), host.prepare()
    owned, plain = start(owner), host.call("sandbox/create", provider="plain")
    paused = host.call("sandbox/pause", **ref(host.call("sandbox/create", provider="cloud")))
    before = host.call("sandbox/list")
    assert start(session, mode="continue") == Refused("invalidParams")
    assert start(session, {**owned, "provider": "plain"}, "fork") == Refused("sandboxNotFound")
    assert start(session, plain, "fork") == Refused("notSupported")
    assert start(session, provider="plain", policy="pause") == Refused("notSupported")
    assert start(session, provider="unknown") == Refused("notSupported")
    assert start(session, owned, "continue") == Refused("sandboxBusy")
    assert start(session, paused, "inherit") == Refused("sandboxNotRunning")
    assert start(owner) == Refused("conflict")
    assert host.attempt("sandbox/destroy", **ref(owned)) == Refused("sandboxBusy")
    assert host.call("sandbox/list") == before
    assert end(owner.fork()) == [], "a forked session inherits no duty"


def test_a_destroy_waits_for_the_last_heir(host):
    parent = host.prepare()
    first, second = (host.prepare(callingSession=parent.id) for _ in range(2))
    box = start(parent)
    start(first, box, "inherit"), start(second, box, "inherit")
    assert (end(parent), end(first), state(host, box)) == ([], [], "running")
    assert (end(second), state(host, box)) == ([("destroy", "done")], "destroyed")


def test_held_sandboxes_go_with_the_parent_unless_continued(cloud, host):
    parent = host.prepare()
    *children, late = (host.prepare(callingSession=parent.id) for _ in range(4))
    own = start(parent)
    first, taken, third = (start(child, policy=HELD) for child in children)
    start(late, policy=HELD)
    for child in children:
        assert end(child) == [("pause", "done")]
    start(host.prepare(), taken, "continue")
    cloud.faults["destroy"] = FAULT
    actions = parent.call("sandbox/end")["actions"]
    assert list(map(ref, actions)) == [ref(own), ref(first), ref(third)]
    assert [action["status"] for action in actions] == ["failed", "done", "done"]
    assert state(host, taken) == "running"
    assert end(late) == [("destroy", "done")]


def test_a_failed_action_is_listed_and_retried(cloud, host):
    box = start(session := host.prepare())
    cloud.faults["destroy"] = FAULT
    (action,) = session.call("sandbox/end")["actions"]
    assert (action["error"], state(host, box)) == ("out of capacity", "running")
    assert action in host.call("sandbox/actions")
    for _ in range(2):
        assert host.call("sandbox/retry", action=action["action"])["status"] == "done"
    assert box["sandbox"] not in cloud.states
    assert host.attempt("sandbox/retry", action="unknown") == Refused("actionNotFound")


def test_a_failed_destroy_is_not_retried_on_a_sandbox_that_was_taken_over(cloud, host):
    box = start(session := host.prepare())
    cloud.faults["destroy"] = FAULT
    (action,) = session.call("sandbox/end")["actions"]
    start(session, box, "continue", policy="keep")
    end(session)
    assert host.attempt("sandbox/retry", action=action["action"]) == Refused("conflict")


@pytest.mark.parametrize(("verb", "status"), [("destroy", "done"), ("pause", "failed")])
def test_a_sandbox_that_is_already_gone(cloud, host, verb, status):
    box = start(session := host.prepare(), policy=verb)
    cloud.faults[verb] = GONE
    assert (end(session), state(host, box)) == ([(verb, status)], "destroyed")


def test_a_failed_start_leaves_nothing_even_with_keep(cloud, host):
    session, before = host.prepare(), dict(cloud.states)
    cloud.faults["create"] = FAULT
    failure = start(session, policy="keep")
    assert (failure.kind, failure.message) == ("providerFailed", "out of capacity")
    assert cloud.states == before
    assert start(session)["state"] == "running"


def test_a_pause_expires(cloud, host):
    brief, long = (host.call("sandbox/create", provider="cloud") for _ in range(2))
    host.call("sandbox/pause", **ref(long), ttlSeconds=2**62)
    paused = host.call("sandbox/pause", **ref(brief), ttlSeconds=1)
    assert cloud.asked[-1]["ttlSeconds"] == 1
    time.sleep(max(0, paused["expiresAt"] / 1000 - time.time()) + 0.01)
    host.call("sandbox/expire")
    assert (state(host, brief), state(host, long)) == ("destroyed", "paused")


def test_a_deleted_session_leaves_an_orphan(host):
    box = start(session := host.prepare())
    assert session.call("sandbox/list")["orphans"] == []
    session.call("session/delete")
    assert list(map(ref, session.call("sandbox/list")["orphans"])) == [ref(box)]
    assert end(session) == [("destroy", "done")]


def test_one_of_racing_continues_wins_across_sidecars(host, spawn):
    other = spawn(host.data_dir).initialize()
    sessions = [sidecar.prepare() for sidecar in (host, other) * 2]
    box = host.call("sandbox/pause", **ref(host.call("sandbox/create", provider="local")))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda session: start(session, box, "continue"), sessions))
    assert results.count(Refused("sandboxBusy")) == 3
    assert state(host, box) == "running"


def test_a_killed_sidecar_leaks_nothing(spawn):
    first = spawn().initialize(sandboxProviders=DECLARED)
    working, restored, starting = (first.prepare() for _ in range(3))
    box = start(working, provider="local")
    start(restored, provider="local")
    starting.send("sandbox/start", provider="cloud", policy="keep")
    label = first.next_message("sandbox/provide")["params"]["label"]
    first.kill()

    second = spawn().initialize(sandboxProviders=DECLARED)
    second.prepare(resume=restored.id)
    assert [one["action"] for one in second.call("sandbox/actions")] == [label]
    orphans = [one["session"] for one in second.call("sandbox/list")["orphans"]]
    assert orphans == [working.id, starting.id]
    assert Path(box["folder"]).is_dir()
    second.call("sandbox/end", session=working.id)
    assert not Path(box["folder"]).exists()

    ending = second.send("sandbox/end", session=starting.id)
    for expected in ({"operation": "find", "label": label}, {"sandbox": "made"}):
        asked = second.next_message("sandbox/provide")
        assert expected.items() <= asked["params"].items()
        second.answer(asked, result={"sandbox": "made"})
    assert asked["params"]["operation"] == "destroy"
    outcome(ending)
    assert second.call("sandbox/actions") == second.call("sandbox/list")["orphans"] == []


def test_a_waiting_provider_holds_up_nothing_else(spawn):
    sidecar = spawn().initialize(sandboxProviders=DECLARED)
    session = sidecar.prepare()
    starting = session.send("sandbox/start", provider="cloud")
    asked = sidecar.next_message("sandbox/provide")
    session.append(event("note"))
    assert sidecar.listed() == [session.id]
    sidecar.answer(asked, result={"sandbox": "one"})
    box = ref(outcome(starting))

    running = sidecar.send("sandbox/run", **box, command=["make"])
    asked = sidecar.next_message("sandbox/provide")
    # More than the sidecar queues before it stops reading.
    content = b64(bytes(13 * 2**20))
    writes = [sidecar.send("sandbox/writeFile", **box, path=p, content=content) for p in "ab"]
    assert start(sidecar.prepare(), box, "inherit")["owner"] == session.id
    sidecar.notify("$/cancelRequest", id=running.id)
    assert outcome(running) == Refused("cancelled")
    assert sidecar.next_message("$/cancelRequest")["params"] == {"id": asked["id"]}
    for path, write in zip("ab", writes, strict=True):
        asked = sidecar.next_message("sandbox/provide")
        assert asked["params"]["path"] == path
        sidecar.answer(asked, result=None)
        assert outcome(write) is None

    # What a silent provider may yet make is not forgotten.
    assert sidecar.attempt("sandbox/create", provider="slow") == Refused("providerFailed")
    (action,) = sidecar.call("sandbox/actions")
    assert (action["verb"], action["status"]) == ("destroy", "failed")


def test_a_newer_file_is_refused(sidecar, data_dir):
    assert sidecar.call("sandbox/list")["sandboxes"] == []
    assert not (data_dir / "sandboxes.db").exists()
    sidecar.call("sandbox/create", provider="memory")
    with closing(sqlite3.connect(data_dir / "sandboxes.db")) as db:
        db.execute("PRAGMA user_version = 99")
    assert sidecar.attempt("sandbox/list") == Refused("newerFormat")
