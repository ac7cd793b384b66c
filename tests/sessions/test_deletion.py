"""Deleting a session: the host's hook, then the trash."""

import pytest

from tests.harness import Refused, Sidecar, b64, outcome

DAY_MS = 24 * 60 * 60 * 1000


@pytest.fixture(scope="module")
def hooked(tmp_path_factory):
    """A sidecar whose host answers `session/willDelete`, and is given all the time it wants."""
    process = Sidecar(tmp_path_factory.mktemp("hooked"))
    yield process.initialize(hooks=["willDelete"], willDeleteTimeoutMs=600_000)
    process.kill()


def trashed(session):
    rows = session.sidecar.call("session/listTrash")
    return [row for row in rows if row["session"] == session.id]


@pytest.mark.parametrize(
    "answer", [{"result": None}, {"error": {"code": 1, "message": "no"}}], ids=["done", "failed"]
)
def test_the_session_can_be_used_until_the_hook_is_answered(hooked, answer):
    session = hooked.open()
    session.notify("turn/create", turnId="before")
    deleted, behind = session.pipeline([("session/delete", {}), ("turn/list", {})])
    asked = hooked.next_message("session/willDelete")
    assert asked["params"] == {"session": session.id}
    session.call("turn/create", turnId="during")
    assert session.turn_ids() == ["before", "during"]
    assert not deleted.done()

    hooked.answer(asked, **answer)
    assert outcome(deleted) is None
    assert outcome(behind) == Refused("sessionNotOpen")
    assert not session.folder.exists()
    session.call("session/undelete")
    assert hooked.open(session.id).turn_ids() == ["before", "during"]


def test_the_hook_can_open_a_closed_session_and_wait_for_it(hooked):
    session = hooked.open()
    session.call("turn/create", turnId="t")
    session.call("session/close")
    deleted = session.send("session/delete")
    asked = hooked.next_message("session/willDelete")
    assert hooked.open(session.id, create=False).turn_ids() == ["t"]
    assert session.call("sidecar/whenIdle")["failures"] == []
    hooked.answer(asked, result=None)
    assert outcome(deleted) is None
    assert session.attempt("turn/list") == Refused("sessionNotOpen")


def test_a_full_queue_does_not_keep_the_answer_from_being_read(hooked):
    session, filler = hooked.open(), "x" * 2**20
    deleted = session.send("session/delete")
    for _ in range(100):
        session.send("turn/list", ignored=filler)
    hooked.answer(hooked.next_message("session/willDelete"), result=None)
    assert outcome(deleted) is None


def test_a_hook_that_runs_out_of_time_does_not_stop_the_deletion(spawn):
    sidecar = spawn().initialize(hooks=["willDelete"], willDeleteTimeoutMs=50)
    session = sidecar.open()
    session.call("session/delete")
    assert not session.folder.exists()
    sidecar.answer(sidecar.next_message("session/willDelete"), result=None)
    assert sidecar.stop() == 0


def test_a_host_that_leaves_during_the_hook_is_not_waited_for(spawn):
    sidecar = spawn().initialize(hooks=["willDelete"], willDeleteTimeoutMs=600_000)
    session = sidecar.open()
    session.send("session/delete")
    sidecar.next_message("session/willDelete")
    sidecar.process.stdin.close()
    assert sidecar.wait() == 0
    assert not session.folder.exists()


def test_a_deleted_session_comes_back_whole_from_the_trash(session):
    sidecar = session.sidecar
    session.call("session/update", title="Doomed")
    session.call("attachment/put", name="a", content=b64("picture"))
    session.notify("turn/create", turnId="t")
    session.call("session/delete")
    assert all(message.get("method") != "session/willDelete" for message in sidecar.received)
    assert session.id not in sidecar.listed(limit=1000)
    (row,) = trashed(session)
    assert (row["title"], row["expiresAt"] - row["deletedAt"]) == ("Doomed", 7 * DAY_MS)

    session.call("session/undelete")
    assert session.attempt("turn/list") == Refused("sessionNotOpen")
    assert session.id in sidecar.listed(limit=1000)
    assert trashed(session) == []
    assert sidecar.open(session.id).turn_ids() == ["t"]
    assert session.call("attachment/read", name="a") == b64("picture")


def test_undeleting_brings_the_last_one_and_replaces_nothing(session):
    for turn in ("first", "second"):
        session.call("turn/create", turnId=turn)
        session.call("session/delete")
        assert session.call("session/open")["created"]
    assert session.attempt("session/undelete") == Refused("alreadyExists")
    assert session.turn_ids() == []
    session.call("session/close")
    session.folder.rename(session.folder.with_name(f"{session.id}-moved"))
    session.call("session/undelete")
    assert session.sidecar.open(session.id).turn_ids() == ["second"]


@pytest.mark.parametrize("already_trashed", [False, True])
def test_permanent_deletion_leaves_nothing(session, already_trashed):
    if already_trashed:
        session.call("session/delete")
    session.call("session/delete", permanent=True)
    assert session.attempt("session/undelete") == Refused("sessionNotFound")
    assert not list(session.sidecar.data_dir.rglob(f"*{session.id}*/session.db"))


def test_deletion_does_not_follow_links_out_of_the_session(session, tmp_path):
    (tmp_path / "mine.txt").write_text("the user's")
    (session.folder / "link").symlink_to(tmp_path, target_is_directory=True)
    session.call("session/delete", permanent=True)
    assert not session.folder.exists()
    assert (tmp_path / "mine.txt").read_text() == "the user's"


def test_the_trash_keeps_a_session_for_seven_days(spawn, sidecar, data_dir):
    ages = {"recent": 6.9, "expired": 7.1}
    for name in ages:
        sidecar.open(name).call("session/delete")
    sidecar.stop()
    for entry in list((data_dir / "trash").iterdir()):
        microseconds, name = entry.name.split("-")
        earlier = int(microseconds) - int(ages[name] * DAY_MS * 1000)
        entry.rename(entry.with_name(f"{earlier}-{name}"))

    sidecar = spawn().initialize()
    assert [row["session"] for row in sidecar.call("session/listTrash")] == ["recent"]
    assert sidecar.attempt("session/undelete", session="expired") == Refused("sessionNotFound")
    sidecar.call("session/undelete", session="recent")
    sidecar.stop()
    assert list((data_dir / "trash").iterdir()) == []


def test_writes_to_a_recreated_session_do_not_overtake_its_deletion(hooked):
    session = hooked.open()
    session.pipeline([("session/delete", {"permanent": True}), ("session/open", {})])
    asked = hooked.next_message("session/willDelete")
    written = session.send("turn/create", turnId="new")
    assert session.turn_ids() == []
    hooked.answer(asked, result=None)
    assert outcome(written) is None
    assert session.turn_ids() == ["new"]


def questions(sidecar):
    sidecar.barrier()
    asked = (one for one in sidecar.received if one.get("method") == "session/willDelete")
    return [one["params"]["session"] for one in asked]


def test_the_host_is_asked_only_about_a_deletion_that_goes_ahead(spawn):
    sidecar = spawn().initialize(hooks=["willDelete"], willDeleteTimeoutMs=600_000)
    session, other = sidecar.open("s"), spawn().initialize()
    elsewhere = other.open("s")
    assert session.attempt("session/delete") == Refused("busy")
    sidecar.call("session/delete", session="absent", permanent=True)
    assert questions(sidecar) == []

    elsewhere.call("session/close")
    deleted = session.send("session/delete")
    asked = sidecar.next_message("session/willDelete")
    for method, params in [("session/open", {"session": "s"}), ("run/prepare", {"resume": "s"})]:
        assert other.attempt(method, **params) == Refused("busy")
    other.call("session/fork", session="s", newSession="kept by the hook")
    sidecar.answer(asked, result=None)
    assert outcome(deleted) is None
    assert other.call("session/open", session="s")["created"]


@pytest.mark.parametrize(
    ("method", "params"),
    [("storage/prune", {"maxBytes": 0}), ("session/cleanupOrphans", {"knownSessionIds": []})],
)
def test_pruning_and_clean_up_ask_about_each_session_that_they_take(spawn, method, params):
    sidecar = spawn().initialize(hooks=["willDelete"], willDeleteTimeoutMs=600_000)
    for name in ("a", "b"):
        sidecar.open(name).pipeline([("turn/create", {"turnId": name}), ("session/close", {})])
    sidecar.open("in use")
    sidecar.call("storage/prune", maxBytes=0, dryRun=True)
    done = sidecar.send(method, **params)
    for _ in range(2):
        asked = sidecar.next_message("session/willDelete")
        name = asked["params"]["session"]
        assert sidecar.open(name, create=False).turn_ids() == [name]
        sidecar.answer(asked, result=None)
    done.result()
    assert (sorted(questions(sidecar)), sidecar.listed()) == (["a", "b"], ["in use"])


def test_a_clock_that_was_set_back_does_not_change_which_comes_back(sidecar, data_dir):
    session = sidecar.open("s")
    session.call("session/delete")
    [entry] = (data_dir / "trash").iterdir()
    entry.rename(entry.with_name(f"{int(entry.name[:-2]) + 3600 * 10**6}-s"))
    sidecar.open("s").call("turn/create", turnId="the later one")
    session.call("session/delete")
    session.call("session/undelete")
    assert sidecar.open("s").turn_ids() == ["the later one"]
