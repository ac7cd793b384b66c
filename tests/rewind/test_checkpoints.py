"""The refs of checkpoints, through a session's life."""

import os
import shutil

import pytest

from tests.harness import Refused, outcome
from tests.harness.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "work")


def capture(session, workspace, turn="t", **params):
    workspace.write("a", turn)
    return session.call("checkpoint/create", turnId=turn, workspace=str(workspace), **params)


def ref(session, number):
    return f"refs/agents/{session.id}/checkpoints/turn/{number}"


def test_the_end_of_a_turn_is_recorded_on_it(session, workspace):
    start = capture(session, workspace, at="start")
    assert session.call("turn/getCheckpointRef", turnId="t") is None
    end = capture(session, workspace)
    assert end == {
        "ref": ref(session, 2),
        "commit": workspace.git("rev-parse", ref(session, 2)).decode().strip(),
        "turnId": "t",
        "at": "end",
        "workspace": str(workspace),
        "leftOut": [],
        "warnings": [],
    }
    assert session.call("turn/getCheckpointRef", turnId="t") == end["ref"]
    assert session.call("checkpoint/list") == [start, end]


def test_a_number_is_never_used_twice(session, workspace):
    capture(session, workspace)
    again = capture(session, workspace)
    assert session.call("checkpoint/list") == [again]
    session.call("turn/deleteAll")
    workspace.git("update-ref", "-d", again["ref"])
    assert capture(session, workspace)["ref"] == ref(session, 3)


def test_a_locked_ref_fails_one_capture(session, workspace):
    workspace.write(f".git/{ref(session, 1)}.lock", "")
    refusal = session.attempt("checkpoint/create", turnId="t", workspace=str(workspace))
    assert refusal == Refused("ioError")
    assert session.call("checkpoint/list") == session.turn_ids() == []
    assert capture(session, workspace)["ref"] == ref(session, 2)


def test_every_id_gets_refs_of_its_own(sidecar, workspace):
    ids = ["a.b", "a..b", "a==b", ".a", "a.lock", "a/b", "A", "a", "@{x} ~^:?*[\\", "é" * 100]
    refs = [capture(sidecar.open(session), workspace)["ref"] for session in ids]
    assert refs[0] == "refs/agents/a.b/checkpoints/turn/1"
    assert all(one.endswith("/turn/1") for one in refs)
    assert workspace.agent_refs() == sorted(refs)


def test_two_sidecars_capture_one_workspace_at_once(spawn, workspace):
    workspace.write("a", "a")
    sessions = [spawn().initialize().open("s") for _ in range(2)]
    replies = [
        session.send("checkpoint/create", turnId=f"{side}-{turn}", workspace=str(workspace))
        for turn in range(4)
        for side, session in enumerate(sessions)
    ]
    refs = sorted(outcome(reply)["ref"] for reply in replies)
    assert refs == workspace.agent_refs() == [ref(sessions[0], n) for n in range(1, 9)]


def test_a_fork_outlives_its_parent_and_gc(session, workspace):
    for turn in ("replaced", "one", "two"):
        capture(session, workspace, turn)
    session.call("turn/delete", turnId="replaced")
    fork = session.fork(throughTurnId="one")
    session.call("session/delete", permanent=True)
    workspace.git("gc", "--prune=now")
    (kept,) = fork.call("checkpoint/list")
    assert fork.call("turn/getAllCheckpointRefs") == workspace.agent_refs() == [ref(fork, 2)]
    assert workspace.captured(kept["ref"]) == {"a": ("100644", b"one")}
    assert capture(fork, workspace)["ref"] == ref(fork, 3)
    workspace.git("fsck", "--strict")


def test_a_fork_that_fails_leaves_no_refs(session, workspace, tmp_path):
    other = Workspace(tmp_path / "other")
    capture(session, workspace, "one")
    capture(session, other, "two")
    other.write(".git/refs/agents/doomed/checkpoints/turn/2.lock", "")
    assert session.attempt("session/fork", newSession="doomed") == Refused("ioError")
    assert workspace.agent_refs() == [ref(session, 1)]


def test_a_vanished_repository_or_commit_stops_no_fork_or_deletion(session, workspace, tmp_path):
    gone = Workspace(tmp_path / "gone")
    capture(session, gone, "one")
    (gone / ".git").rename(tmp_path / "moved")
    workspace.git("update-ref", "-d", capture(session, workspace, "two")["ref"])
    workspace.git("gc", "--prune=now")
    capture(session, workspace, "three")
    fork = session.fork()
    assert fork.call("turn/getAllCheckpointRefs") == [
        ref(session, 1),
        ref(session, 2),
        ref(fork, 3),
    ]
    session.call("session/delete", permanent=True)
    assert workspace.agent_refs() == [ref(fork, 3)]


def test_sessions_of_one_id_keep_their_refs_apart(sidecar, workspace):
    parent = sidecar.open("parent")
    capture(parent, workspace)
    trashed = parent.fork(newSession="s")
    trashed.call("session/delete")
    assert capture(sidecar.open("s"), workspace)["ref"] == ref(trashed, 2)
    trashed.call("session/delete")
    fork = parent.fork(newSession="s")
    assert fork.call("turn/getAllCheckpointRefs") == [ref(fork, 3)]
    sidecar.call("storage/prune", emptyTrash=True)
    assert workspace.agent_refs() == [ref(parent, 1), ref(fork, 3)]


def delete(session):
    session.call("session/delete", permanent=True)


def purge(session):
    session.call("session/delete")
    delete(session)


def clean_up(session):
    session.call("session/close")
    session.sidecar.call("session/cleanupOrphans", knownSessionIds=["other"], permanent=True)


def expire(session):
    session.call("session/delete")
    (entry,) = (session.sidecar.data_dir / "trash").iterdir()
    entry.rename(entry.with_name(f"1-{session.id}"))
    session.sidecar.call("session/listTrash")


@pytest.mark.parametrize("end", [delete, purge, clean_up, expire])
def test_refs_go_when_the_session_goes_for_good(sidecar, workspace, end):
    session, other = sidecar.open("s"), sidecar.open("other")
    for turn in ("one", "one", "two"):
        capture(session, workspace, turn)
    kept = capture(other, workspace)
    workspace.git("update-ref", ref(session, 3), kept["commit"])  # no longer ours
    before = workspace.fingerprint()
    end(session)
    assert workspace.agent_refs() == [kept["ref"], ref(session, 3)]
    assert workspace.fingerprint() == before


def test_a_copied_session_takes_no_refs_with_it(sidecar, workspace):
    session = sidecar.open("s")
    capture(session, workspace)
    (copy := session.folder.with_name("copy")).mkdir()
    session.call("session/vacuumInto", targetPath=str(copy / "session.db"))
    delete(sidecar.open("copy"))
    assert workspace.agent_refs() == [ref(session, 1)]


def test_our_own_repository_moves_with_the_data_and_shrinks(spawn, sidecar, data_dir, tmp_path):
    folder = Workspace(tmp_path / "plain", init=False)
    first, second = (capture(sidecar.open(name), folder, name) for name in ("first", "second"))
    sidecar.stop()
    moved = shutil.move(data_dir, tmp_path / "moved")
    sidecar = spawn(moved).initialize()
    (store,) = moved.glob("checkpoints/*/repository")
    delete(sidecar.open("first"))
    assert folder.git("--git-dir", store, "cat-file", "-t", first["commit"], check=False) == b""
    assert folder.captured(second["ref"], store) == folder.tree()
    delete(sidecar.open("second"))
    assert os.listdir(moved / "checkpoints") == []


def test_without_git_the_error_says_so_and_the_rest_works(spawn, sidecar, workspace, tmp_path):
    checkpoint = capture(sidecar.open("s"), workspace)
    sidecar.stop()
    session = spawn(env={**os.environ, "PATH": str(tmp_path)}).initialize().open("s")
    refusal = session.attempt("checkpoint/create", turnId="next", workspace=str(workspace))
    assert refusal == Refused("notSupported")
    assert "git is not installed" in refusal.message
    assert session.call("checkpoint/list") == [checkpoint]
    fork = session.fork()
    delete(session)
    assert len(fork.turn_ids()) == 1
