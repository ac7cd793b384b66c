"""`session/list` follows the sessions' own files, whatever happens to the catalogue."""

import shutil
import time

import pytest

from tests.harness import next_millisecond


def touch(session):
    next_millisecond()
    session.call("metadata/set", key="touched", value=str(time.time()))


def catalogue_files(data_dir):
    files = list(data_dir.glob("catalogue-*"))
    assert files
    return files


@pytest.fixture
def three(sidecar):
    """Sessions a, b and c, written in that order."""
    folders = {"a": "/web", "b": "/web", "c": "/api"}
    sessions = [sidecar.open(name, title=name.upper(), cwd=cwd) for name, cwd in folders.items()]
    for session in sessions:
        touch(session)
    return sessions


def test_sessions_are_listed_last_written_first_by_page_and_by_cwd(sidecar, three):
    a, b, _ = three
    assert sidecar.listed() == ["c", "b", "a"]
    touch(a)
    b.call("turn/list")
    assert sidecar.listed() == ["a", "c", "b"]
    assert sidecar.listed(cwd="/web") == ["a", "b"]

    first = sidecar.call("session/list", limit=2)
    last = sidecar.call("session/list", limit=2, cursor=first["nextCursor"])
    assert [info["session"] for info in first["sessions"] + last["sessions"]] == ["a", "c", "b"]
    assert last["nextCursor"] is None
    assert sidecar.call("session/list", limit=3)["nextCursor"] is None


def test_opening_fills_in_a_title_and_updating_replaces_it(session):
    def described():
        listed = session.sidecar.call("session/list", limit=1000)["sessions"]
        (info,) = (info for info in listed if info["session"] == session.id)
        return info["title"], info["cwd"], info["host"]

    session.call("session/open", title="first")
    session.call("session/open", title="ignored", cwd="/w")
    assert described() == ("first", "/w", "test-host")
    session.call("session/update", title="second")
    assert described() == ("second", "/w", "test-host")


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda path: path.unlink(), id="deleted"),
        pytest.param(lambda path: path.write_bytes(b"garbage" * 1000), id="overwritten"),
        pytest.param(lambda path: path.write_bytes(path.read_bytes()[:5000]), id="cut short"),
    ],
)
def test_a_lost_catalogue_is_rebuilt(spawn, sidecar, three, data_dir, damage):
    before = sidecar.call("session/list")
    sidecar.stop()
    for path in catalogue_files(data_dir):
        damage(path)
    assert spawn().initialize().call("session/list") == before


def test_the_catalogue_can_be_deleted_under_a_running_sidecar(spawn, sidecar, three, data_dir):
    sidecar.listed()
    for path in catalogue_files(data_dir):
        path.unlink()
    touch(three[0])
    assert sidecar.listed() == ["a", "c", "b"]
    assert spawn().initialize().listed() == ["a", "c", "b"]


def test_a_kill_does_not_leave_the_list_stale(spawn, sidecar, three):
    sidecar.listed()
    touch(three[0])
    three[0].call("session/update", title="renamed")
    sidecar.kill()
    listed = spawn().initialize().call("session/list")["sessions"]
    assert [info["title"] for info in listed] == ["renamed", "C", "B"]


def test_an_old_catalogue_put_back_is_brought_up_to_date(spawn, sidecar, three, data_dir):
    sidecar.listed()
    sidecar.stop()
    old = {path: path.read_bytes() for path in catalogue_files(data_dir)}
    second = spawn().initialize()
    touch(second.open("a"))
    second.call("session/delete", session="b")
    second.stop()
    for path, content in old.items():
        path.write_bytes(content)
    assert spawn().initialize().listed() == ["a", "c"]


def test_folders_changed_by_hand_are_noticed_at_start_up(spawn, sidecar, three):
    a, b, c = (session.folder for session in three)
    sidecar.listed()
    sidecar.stop()
    shutil.copytree(a, a.with_name("copied"))
    shutil.rmtree(b)
    (c / "session.db").write_bytes(b"garbage" * 1000)
    a.with_name("empty").mkdir()
    a.with_name("notes.txt").touch()

    page = spawn().initialize().call("session/list")
    titles = {info["session"]: info["title"] for info in page["sessions"]}
    assert titles == {"a": "A", "copied": "A"}
    assert page["unreadable"] == [{"folder": "c", "session": None, "kind": "corrupt"}]


def test_a_users_file_beside_the_catalogue_is_left_alone(sidecar, data_dir):
    sidecar.open("s")
    (data_dir / "catalogue-books.db").write_text("mine")
    assert sidecar.listed() == ["s"]
    assert (data_dir / "catalogue-books.db").read_text() == "mine"


def test_a_prefix_keeps_the_ids_that_begin_with_it(sidecar):
    for session in ("app/1", "App/2", "app_3", "my app/4", "app/\ud800"):
        sidecar.open(session)
    first = sidecar.call("session/list", prefix="app/", limit=1)
    rest = sidecar.listed(prefix="app/", cursor=first["nextCursor"])
    assert [first["sessions"][0]["session"], *rest] == ["app/\ud800", "app/1"]
    assert sidecar.listed(prefix="app_") == ["app_3"]
