"""What is kept of a sandbox: never its options, its provider's state for a time, its snapshots."""

import shutil
from pathlib import Path

import pytest

from tests.fixtures.sandboxes.record import CLOUD
from tests.harness import Refused, files_under, outcome, query

FIXTURES = Path(__file__).parents[1] / "fixtures" / "sandboxes"
OPTIONS = {"image": "node", "env": {"PIN": "hush-option"}}
ONE = {"provider": "cloud", "sandbox": "one"}


@pytest.fixture
def start(spawn):
    declared = CLOUD | {"capabilities": ["pause", "fork", "snapshot"]}
    return lambda: spawn().initialize(sandboxProviders=[declared])


def provide(sidecar, method, *results, **params):
    """Make a call, and answer the provider's part of it. Gives its outcome and the last request."""
    reply = sidecar.send(method, **params)
    for result in results:
        sidecar.answer(asked := sidecar.next_message("sandbox/provide"), result=result)
    return outcome(reply), asked["params"]


def stored(data_dir):
    return b"".join(files_under(data_dir).values())


def test_options_reach_the_provider_and_not_the_disk(start, data_dir):
    sidecar = start()
    first, second = sidecar.prepare(), sidecar.prepare()
    for name, method, params in [
        ("one", "create", {}),
        ("two", "fork", ONE),
        ("three", "restore", {"snapshot": "s"}),
        ("four", "start", {"session": first.id}),
        ("five", "start", {"session": second.id, "mode": "fork", "source": "one"}),
    ]:
        params = params | {"provider": "cloud", "options": OPTIONS}
        made, asked = provide(sidecar, f"sandbox/{method}", {"sandbox": name}, **params)
        assert (made["sandbox"], asked["options"]) == (name, OPTIONS)
    assert "options" not in provide(sidecar, "sandbox/fork", {"sandbox": "six"}, **ONE)[1]
    assert sidecar.prepare().attempt(
        "sandbox/start", provider="cloud", mode="continue", source="one", options=OPTIONS
    ) == Refused("invalidParams")
    sidecar.kill()
    assert b"hush" not in stored(data_dir) + sidecar.log


def test_a_creation_that_was_killed_is_not_retried_without_its_options(start):
    (first := start()).send("sandbox/create", provider="cloud", options=OPTIONS)
    action = first.next_message("sandbox/provide")["params"]["label"]
    first.kill()
    second = start()
    assert second.attempt("sandbox/retry", action=action) == Refused("invalidParams")
    done, asked = provide(second, "sandbox/retry", None, ONE, action=action, options=OPTIONS)
    assert (done["status"], asked["options"]) == ("done", OPTIONS)


def test_a_providers_state_lasts_as_long_as_its_sandbox(start, data_dir):
    first, state = start(), {"url": "hush-1" * 2000}
    made, _ = provide(first, "sandbox/create", ONE | {"providerState": state}, provider="cloud")
    assert made["providerState"] == state
    first.kill()

    second = start()
    assert second.call("sandbox/get", **ONE) == made
    assert "hush" not in str(second.call("sandbox/list"))
    for answer, expected in [(None, state), ({"providerState": "hush-2"}, "hush-2")]:
        provide(second, "sandbox/pause", None, **ONE)
        assert provide(second, "sandbox/resume", answer, **ONE)[0]["providerState"] == expected
    assert "providerState" not in provide(second, "sandbox/destroy", None, **ONE)[0]
    second.stop()
    assert b"hush" not in stored(data_dir)


def test_snapshots_are_listed_with_their_provider_and_sandbox(start):
    def listed(**params):
        rows = second.call("sandbox/list", snapshots=True, **params)["snapshots"]
        return [{key: row[key] for key in ("provider", "sandbox", "snapshot")} for row in rows]

    session = (first := start()).prepare()
    boxes = [
        session.call("sandbox/start", provider="local"),
        first.call("sandbox/create", provider="memory"),
    ]
    keys = [{"provider": box["provider"], "sandbox": box["sandbox"]} for box in boxes]
    lasting, lost = (key | {"snapshot": first.call("sandbox/snapshot", **key)} for key in keys)
    session.call("sandbox/end")
    first.kill()

    second = start()
    assert (listed(), listed(session=session.id)) == ([lasting, lost], [lasting])
    assert "snapshots" not in second.call("sandbox/list")
    assert second.call("sandbox/restore", **lasting)["state"] == "running"
    for wrong in (lost, lasting | {"provider": "memory"}):
        assert second.attempt("sandbox/restore", **wrong) == Refused("sandboxNotFound")
    assert listed() == [lasting]


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("v*.db")), ids=lambda path: path.stem)
def test_records_of_each_version_keep_their_duties(start, data_dir, fixture):
    data_dir.mkdir()
    shutil.copyfile(fixture, data_dir / "sandboxes.db")
    sidecar = start()
    found = sidecar.call("sandbox/list")
    states = {box["sandbox"]: box["state"] for box in found["sandboxes"]}
    assert states == {"paused": "paused", "orphan": "running"}
    assert [orphan["session"] for orphan in found["orphans"]] == ["fixture"]
    assert provide(sidecar, "sandbox/end", None, session="fixture")[1]["operation"] == "destroy"

    [cut_short] = sidecar.call("sandbox/actions")
    provide(sidecar, "sandbox/retry", None, ONE | {"providerState": 1}, action=cut_short["action"])
    assert sidecar.call("sandbox/get", **ONE)["providerState"] == 1
    assert provide(sidecar, "sandbox/snapshot", {"snapshot": "s"}, **ONE)[0] == "s"
    [(current,)] = query(data_dir / "sandboxes.db", "PRAGMA user_version")
    assert (FIXTURES / f"v{current}.db").exists(), "run: python -m tests.fixtures.sandboxes.record"
