"""A subscriber hears of every change, whichever sidecar made it."""

import pytest

from tests.harness import Sidecar, event

NOTE = event("note")


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """Two sidecars on one data directory. The tests keep to sessions of their own."""
    data_dir = tmp_path_factory.mktemp("changes")
    processes = [Sidecar(data_dir), Sidecar(data_dir)]
    try:
        yield [process.initialize() for process in processes]
    finally:
        for process in processes:
            process.kill()


@pytest.fixture
def listener(pair):
    return pair[0]


@pytest.fixture(params=[0, 1], ids=["own", "other"])
def writer(request, pair):
    return pair[request.param]


@pytest.fixture
def name(tmp_path):
    return f"Session/{tmp_path.name}"


def hear(sidecar, **expected):
    """Wait for a `session/changed` with these fields. Others may come before it."""
    while not sidecar.next_message("session/changed")["params"].items() >= expected.items():
        pass


def hear_list(sidecar, field, session):
    while session not in sidecar.next_message("session/listChanged")["params"][field]:
        pass


def test_a_session_is_made_written_and_deleted(listener, writer, name):
    listener.call("session/subscribe", session=name)
    session = writer.open(name)
    hear(listener, session=name, deleted=False, lastSequence=0)
    for _ in range(20):
        session.append(NOTE)
    hear(listener, session=name, lastSequence=20)
    session.call("session/delete")
    hear(listener, session=name, deleted=True)


def test_a_write_that_is_no_event_is_heard(listener, writer, name):
    session = writer.open(name)
    listener.call("session/subscribe", session=name)
    session.call("metadata/set", key="k", value="v")
    hear(listener, session=name, lastSequence=0)


def test_the_list_names_what_appeared_changed_and_went(listener, writer, name):
    written = writer.open(f"{name}/written")
    listener.call("session/subscribe")
    made = writer.open(name)
    hear_list(listener, "changed", made.id)
    written.append(NOTE)
    hear_list(listener, "changed", written.id)
    made.call("session/delete")
    hear_list(listener, "removed", made.id)
    listener.call("session/unsubscribe")


def test_reads_other_sessions_and_ended_subscriptions_are_silent(listener, writer, name):
    read, ended, other, last = (writer.open(f"{name}/{number}") for number in range(4))
    for session in (read, ended, ended, last):
        listener.call("session/subscribe", session=session.id)
    listener.call("session/unsubscribe", session=ended.id)
    read.events()
    ended.append(NOTE)
    other.append(NOTE)
    for sequence in (1, 2):  # By the second notice, all that came with the first is in.
        last.append(NOTE)
        hear(listener, session=last.id, lastSequence=sequence)
    notices = (one for one in listener.received if one.get("method") == "session/changed")
    assert not {one["params"]["session"] for one in notices} & {read.id, ended.id, other.id}


def test_an_owners_death_is_heard(spawn, listener, name):
    owner = spawn(listener.data_dir).initialize()
    owner.prepare(newSession=name).append(event("message", role="user", content="go"))
    listener.call("session/subscribe", session=name)
    listener.call("session/subscribe")
    owner.kill()
    hear(listener, session=name, deleted=False, lastSequence=1)
    hear_list(listener, "changed", name)
    assert listener.call("session/info", session=name)["interrupted"] is True
    listener.call("session/unsubscribe")
