"""A permanent delete leaves nothing, all that stays is counted, and it can all be freed."""

import os
import random
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.harness import Refused, query
from tests.harness.events import call, message, result
from tests.harness.project import Project

SECRET = "zqxjkvwsecret"
FIRST_RELEASE = Path(__file__).parents[1] / "fixtures" / "first_release" / "data.tar.gz"


def holders(data_dir, text=SECRET):
    """Without its first letters, which the index may share with the word before."""
    files = (path for path in data_dir.rglob("*") if path.is_file())
    found = [path for path in files if text[2:].encode() in path.read_bytes()]
    for store in data_dir.glob("checkpoints/*/repository"):
        command = ["git", "--git-dir", store, "cat-file", "--batch-all-objects", "--batch"]
        if text.encode() in subprocess.run(command, capture_output=True, check=True).stdout:
            found.append(store)
    return sorted({path.relative_to(data_dir).parts[0] for path in found})


def check_out(session, tmp_path):
    session.call("snapshot/export", target=(source := str(tmp_path / f"{session.id}.tar")))
    return lambda: session.sidecar.call("snapshot/checkout", source=source)["undoId"]


def child_of(sidecar, parent, name, **params):
    child = sidecar.prepare(newSession=name, callingSession=parent, **params)
    assert child.call("session/info")["kind"] == "child"
    return child


def copies(sidecar, **params):
    return sidecar.call("storage/listCopies", **params)


WAYS = {
    "delete": [("session/delete", {"session": "s", "permanent": True})],
    "by way of the trash": [
        ("session/delete", {"session": "s"}),
        ("session/list", {}),
        ("storage/prune", {"emptyTrash": True}),
    ],
    "prune": [("storage/prune", {"maxBytes": 0, "permanent": True})],
    "clean-up": [("session/cleanupOrphans", {"knownSessionIds": [], "permanent": True})],
}


@pytest.mark.parametrize("way", WAYS)
def test_no_file_holds_the_text_afterwards(sidecar, data_dir, tmp_path, way):
    project = Project(sidecar.open("s", title=SECRET), tmp_path / "work", "private")
    project.session.append(message("user", f"the key is {SECRET}"))
    project.session.append(call("c", arguments={"key": SECRET}), result("c", output=SECRET))
    project.turn("t1", {f"file{n}": b"%d" % n for n in range(200)} | {"key": SECRET.encode()})
    check_out(project.session, tmp_path)()
    project.write({"key": None})
    other = Project(sidecar.open("other"), project.folder, "private")
    other.session.append(message("user", "marmalade"))
    kept = other.turn("t1", {})
    assert sidecar.call("session/search", query=SECRET)["hits"]
    (data_dir / "catalogue-4.db").write_text(SECRET)
    project.session.call("session/close")
    places = {"agentSessionData", "catalogue-5.db", "checkpoints", "trash", "undo"}
    assert places <= set(holders(data_dir))
    assert list(data_dir.glob("checkpoints/*/repository/objects/pack/*.pack"))

    for method, params in WAYS[way]:
        sidecar.call(method, **params)
    assert holders(data_dir) == []
    assert (data_dir / "catalogue-5.db").exists()
    assert len(sidecar.call("session/search", query="marmalade")["hits"]) == 1
    other.turn("t2", {"file1": None})
    other.rewind("t1")
    assert other.files() == kept


def test_a_damaged_session_takes_its_private_checkpoints_along(sidecar, data_dir, tmp_path):
    project = Project(sidecar.open(), tmp_path / "work", "private")
    project.turn("t", {"key": SECRET.encode()})
    project.session.call("session/close")
    project.session.database.write_bytes(b"damaged")
    project.session.call("session/delete", permanent=True)
    assert holders(data_dir) == []


@pytest.mark.skipif(os.name == "nt", reason="a shell script stands in for git")
def test_a_deletion_that_is_killed_is_finished_by_the_next(sidecar, spawn, data_dir, tmp_path):
    for name, content in {"s": SECRET.encode(), "other": b"harmless"}.items():
        project = Project(sidecar.open(name, title=content.decode()), tmp_path / "work", "private")
        project.turn("t", {"key": content})
        project.session.call("session/close")
    sidecar.listed()
    (git := tmp_path / "git").write_text("#!/bin/sh\nkill -9 $PPID\n")
    git.chmod(0o755)
    killed = spawn(launcher=["env", f"PATH={tmp_path}"]).initialize()
    killed.send("session/delete", session="s", permanent=True)
    assert killed.process.wait(60) == -9
    assert holders(data_dir) == ["catalogue-5.db", "checkpoints"]
    sidecar.call("session/delete", session="s", permanent=True)
    assert (holders(data_dir), "checkpoints" in holders(data_dir, "harmless")) == ([], True)


def test_subagents_go_and_come_back_with_their_parent_and_forks_stay(sidecar, data_dir):
    parent = sidecar.open("parent")
    child_of(sidecar, "parent", "child")
    child_of(sidecar, "child", "grandchild", title=SECRET)
    fork = parent.fork()
    parent.call("session/delete", subagents=True)
    assert list(sidecar.listed()) == [fork.id]
    parent.call("session/undelete", subagents=True)
    assert len(sidecar.listed()) == 4
    sidecar.call("session/delete", session="child")
    parent.call("session/delete", subagents=True, permanent=True)
    assert (list(sidecar.listed()), sidecar.call("session/listTrash")) == ([fork.id], [])
    assert holders(data_dir) == []


def test_a_busy_subagent_stops_the_whole_deletion(sidecar, spawn):
    parent = sidecar.open("parent")
    for name in ("a", "b", "c"):
        child_of(sidecar, "parent", name)
    spawn().initialize().open("b")
    assert parent.attempt("session/delete", subagents=True) == Refused("busy")
    assert len(sidecar.listed()) == 4


def test_a_subagent_leaves_its_parents_checkout_which_still_undoes(sidecar, data_dir, tmp_path):
    project = Project(sidecar.open("parent"), tmp_path / "work")
    project.turn("t", {"a": b"1"})
    go_back = check_out(project.session, tmp_path)
    child = child_of(sidecar, "parent", "child", title=SECRET)
    project.write({"notes": b"mine"})
    undo_id = go_back()
    assert "undo" in holders(data_dir)
    child.call("session/delete", permanent=True)
    assert holders(data_dir) == []
    sidecar.call("snapshot/undoCheckout", undoId=undo_id)
    assert project.files() == {"a": b"1", "notes": b"mine"}


def test_an_only_copy_is_named_and_goes_only_when_asked(sidecar, data_dir, tmp_path):
    project = Project(sidecar.open("s"), tmp_path / "work")
    project.turn("t", {"a": b"1"})
    go_back = check_out(project.session, tmp_path)
    project.write({"notes": b"mine"})
    go_back()
    [undo] = copies(sidecar, session="s")
    assert (undo["kind"], undo["files"]) == ("checkoutUndo", [str(project.folder / "notes")])

    project.session.call("session/close")
    assert "copies" not in sidecar.call("storage/prune", emptyTrash=True, maxBytes=0)
    assert sidecar.call("storage/prune", emptyTrash=True, dryRun=True)["copies"] == [undo]
    [entry] = (data_dir / "trash").iterdir()
    entry.rename(entry.with_name("1-s"))
    assert sidecar.call("session/listTrash") == []
    assert copies(sidecar) == [undo]
    for wrong in ("undo", "../work", "agentSessionData/s"):
        assert sidecar.attempt("storage/prune", free=[undo["id"], wrong]) == Refused(
            "invalidParams"
        )
    assert sidecar.call("storage/prune", free=[undo["id"]])["copies"] == [undo]
    assert copies(sidecar) == []


def test_a_freed_state_takes_the_earlier_ones_and_is_no_longer_offered(sidecar, tmp_path):
    project = Project(sidecar.open(), tmp_path / "work")
    trees = [project.turn(f"t{n}", {"a": b"%d" % n}) for n in range(4)]
    for turn in ("t2", "t1", "t0"):
        project.rewind(turn)
    oldest, middle, newest = copies(sidecar)
    assert middle["files"] == [str(project.folder / "a")]
    assert sidecar.call("storage/prune", free=[middle["id"]])["copies"] == [oldest, middle]
    assert copies(sidecar) == [newest]
    project.session.call("session/undoRewind")
    assert (project.files(), project.session.turn_ids()) == (trees[1], ["t0", "t1"])
    assert project.session.attempt("session/undoRewind") == Refused("undoNotFound")
    assert "no rewind to undo" in sidecar.received[-1]["error"]["message"]


@pytest.mark.skipif(os.name == "nt", reason="it compares with du")
def test_usage_is_what_du_counts_and_all_of_it_can_be_freed(sidecar, data_dir, tmp_path):
    project = Project(sidecar.open("s"), tmp_path / "work", "private")
    project.turn("t1", {"data": random.Random(0).randbytes(500_000)})
    project.turn("t2", {f"small{n}": b"%d" % n for n in range(50)})
    project.rewind("t1")
    check_out(project.session, tmp_path)()
    copy = sidecar.open(project.session.call("snapshot/copy")["session"])
    box = sidecar.call("sandbox/create", provider="local", folder=str(project.folder))["sandbox"]
    sidecar.call("sandbox/snapshot", provider="local", sandbox=box)
    (data_dir / "stray").write_bytes(os.urandom(100_000))

    use = sidecar.call("storage/usage")
    du = int(subprocess.check_output(["du", "-sk", data_dir]).split()[0]) * 1024
    assert use["total"] == pytest.approx(du, rel=0.02)
    sizes = {one["place"]: one["size"] for one in use["places"]}
    assert sum(sizes.values()) == use["total"]
    assert min(sizes[one] for one in ("undo", "workspaces", "sandboxes", "checkpoints")) > 500_000

    ids = {one["kind"]: one["id"] for one in copies(sidecar)}
    assert ids.keys() == {"savedState", "checkoutUndo", "workspace", "sandboxSnapshot"}
    assert sidecar.attempt("storage/prune", free=[ids["workspace"]]) == Refused("busy")
    for session in (copy, project.session):
        session.call("session/delete", permanent=True)
    assert [one["kind"] for one in copies(sidecar)] == ["workspace", "sandboxSnapshot"]
    sidecar.call("storage/prune", free=[ids["workspace"], ids["sandboxSnapshot"]])
    sidecar.call("sandbox/destroy", provider="local", sandbox=box)
    places = ("agentSessionData", "trash", "checkpoints", "undo", "workspaces", "sandboxes")
    assert [one for place in places for one in (data_dir / place).rglob("*") if one.is_file()] == []


def test_what_the_first_release_kept_is_named_and_freed(spawn, data_dir, tmp_path):
    with tarfile.open(FIRST_RELEASE) as tar:
        parts = [one for one in tar if one.name.startswith(("data/agentS", "data/undo"))]
        tar.extractall(tmp_path, parts, filter="tar")
    sidecar = spawn().initialize()
    state, undo = copies(sidecar)
    assert (state["session"], undo["session"]) == ("rewound", "checked-out")
    assert state["files"] and undo["files"]
    sidecar.call("storage/prune", free=[state["id"]])
    sidecar.call("session/delete", session="checked-out", permanent=True)
    assert copies(sidecar) == []
    assert query(data_dir / "agentSessionData/rewound/session.db", "SELECT 1 FROM turns")
