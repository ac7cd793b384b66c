"""A fork with its own files."""

import shutil
import uuid
from pathlib import Path

import pytest

from tests.harness import Refused
from tests.harness.project import Project, by_path, git, read_files
from tests.harness.workspace import Workspace


def start(session, folder, repository):
    project = Project(session, folder)
    project.write({"a": b"0\n", "b": b"0\n"})
    if repository:
        Workspace(repository).commit()
    return project


def fork(project, **params):
    made = project.session.call("session/forkWorktree", **params)
    return made, Project(project.session.sidecar.open(made["session"]), Path(made["folder"]))


@pytest.mark.parametrize(
    ("repository", "recorded"),
    [("top/work", "turn"), ("top/work", "edits"), ("top", "turn"), (None, "turn")],
)
def test_a_cut_fork_has_that_turn_s_files_and_rewinds_them_alone(
    session, tmp_path, repository, recorded
):
    source = start(session, tmp_path / "top" / "work", repository and tmp_path / repository)
    play = getattr(source, recorded)
    first = play("t1", {"a": b"1\n"})
    second = play("t2", {"a": b"2\n", "c": b"2\n"})
    play("t3", {"a": b"3\n", "b": None, "d": b"3\n"})
    mine = {"mine": b"mine\n"}
    source.write(mine | {"a": b"typed since\n"})
    before = source.files()

    made, forked = fork(source, throughTurnId="t2")
    assert forked.files() == second | mine
    assert forked.session.turn_ids() == list(made["turnIdMapping"].values())
    assert list(made["turnIdMapping"]) == ["t1", "t2"]
    assert forked.session.call("session/info")["cwd"] == made["folder"]
    if repository == "top/work":
        assert b"detached" in git(source.folder, "worktree", "list", "--porcelain")

    if recorded == "turn":
        forked.checkpoint("t4", "start")
    getattr(forked, recorded)("t4", {"b": b"4\n"})
    forked.session.call("session/rewind", turnId=made["turnIdMapping"]["t1"])
    assert forked.files() == first | mine
    assert (source.files(), session.turn_ids()) == (before, ["t1", "t2", "t3"])


def test_a_whole_fork_has_the_present_files_and_can_be_forked_again(session, tmp_path):
    source = start(session, tmp_path / "work", tmp_path / "work")
    present = source.turn("t1", {"a": b"1\n"}, start=True)
    _, forked = fork(source)
    assert forked.files() == present
    forked.turn("t2", {"a": b"2\n"})
    made, again = fork(forked, throughTurnId=forked.session.turn_ids()[0])
    assert (again.files(), made["leftOut"]) == (present, [])
    assert forked.files()["a"] == b"2\n"


def test_a_file_that_cannot_be_put_back_is_named(session, tmp_path):
    source = start(session, tmp_path / "work", None)
    source.edits("t1", {"a": b"1\n"})
    source.store("t2", "b", "edit", after=b"0\n")
    made, _ = fork(source, throughTurnId="t1")
    assert by_path(made["leftOut"], "reason") == {"b": "noContent"}


def test_a_failure_leaves_neither_fork_nor_sandbox(session, tmp_path):
    sidecar, new = session.sidecar, str(uuid.uuid4())

    def refused(**params):
        error = session.send("session/forkWorktree", newSession=new, **params).exception()
        assert sidecar.call("session/info", session=new) is None
        return error

    assert refused() == Refused("invalidParams")
    source = start(session, tmp_path / "work", tmp_path / "work")
    source.turn("t1", {"a": b"1\n"})
    source.turn("t2", {"a": b"2\n"})
    assert refused(throughTurnId="none") == Refused("turnNotFound")

    blob = git(source.folder, "hash-object", "--stdin", data=b"1\n").decode().strip()
    shutil.move(source.folder / ".git" / "objects" / blob[:2] / blob[2:], tmp_path)
    refs = git(source.folder, "for-each-ref")
    assert refused(throughTurnId="t1") == Refused("corrupt")
    assert len(git(source.folder, "worktree", "list").splitlines()) == 1
    assert git(source.folder, "for-each-ref") == refs
    assert read_files(source.folder) == {"a": b"2\n", "b": b"0\n"}
