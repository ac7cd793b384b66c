"""What a rewind touches, what it leaves alone, and when it refuses."""

import os
import sys

import pytest

from tests.harness import Refused
from tests.harness.project import Link, Project, by_path, init_if_there_is_git, read_files

LONG_AGO = 1_000_000_000 * 10**9


@pytest.fixture
def project(session, tmp_path):
    project = Project(session, tmp_path / "work")
    init_if_there_is_git(project.folder)
    project.write({"a": b"0\n", "b": b"0\n", "mine": b"0\n"})
    return project


def test_files_and_turns_go_back_as_the_dry_run_said(project, play):
    baseline = project.files()
    first = play("t1", {"a": b"1\n"})
    play("t2", {"a": b"2\n", "b": None})
    last = play("t3", {"new/deep/c": b"3\n"})

    planned = project.rewind("t1", dryRun=True)
    changes = {"a": "edit", "b": "create", "new/deep/c": "delete"}
    assert by_path(planned["changes"], "kind") == changes
    assert (planned["removedTurns"], planned["conflicts"]) == (["t2", "t3"], [])
    assert (project.files(), project.session.turn_ids()) == (last, ["t1", "t2", "t3"])
    assert project.session.call("session/listUndos") == []

    assert project.session.call("session/rewind", turnId="t1") | {"undoId": None} == planned
    assert (project.files(), project.session.turn_ids()) == (first, ["t1"])
    assert not (project.folder / "new").exists()

    assert project.rewind("t1", at="start")["removedTurns"] == ["t1"]
    assert (project.files(), project.session.turn_ids()) == (baseline, [])


def test_the_conversation_can_go_back_alone(project, play):
    play("t1", {"a": b"1\n"})
    play("t2", {"a": b"2\n"})
    project.write({"a": b"by hand\n"})
    present = project.files()
    assert project.rewind("t1", files=False)["changes"] == []
    assert (project.files(), project.session.turn_ids()) == (present, ["t1"])


def test_the_files_can_go_back_alone_and_then_further(project, play):
    baseline = project.files()
    first = play("t1", {"a": b"1\n"})
    play("t2", {"a": b"2\n", "c": b"2\n"})
    assert project.rewind("t1", conversation=False)["removedTurns"] == []
    assert (project.files(), project.session.turn_ids()) == (first, ["t1", "t2"])
    assert project.rewind("t1", conversation=False)["changes"] == []
    project.rewind("t1", at="start")
    assert project.files() == baseline


def test_work_goes_on_after_a_rewind_and_goes_back_again(project):
    first = project.turn("t1", {"a": b"1\n"})
    project.turn("t2", {"a": b"2\n", "c": b"2\n"})
    project.rewind("t1")
    project.turn("t2", {"b": b"again\n"})
    assert by_path(project.rewind("t1")["changes"], "kind") == {"b": "edit"}
    assert project.files() == first


def test_a_turn_is_found_by_its_event_id_or_refused(project):
    first = project.edits("t1", {"a": b"1\n"})
    last = project.edits("t2", {"a": b"2\n"})
    project.session.call("turn/setEventId", turnId="t1", eventId="e1")
    assert project.session.attempt("session/rewind", turnId="absent") == Refused("turnNotFound")
    assert project.files() == last
    project.rewind("e1")
    assert project.files() == first


def test_other_files_keep_their_bytes_and_times(project, play):
    play("t1", {"kept": b"1\n"})
    project.write({"mine": b"between turns\n", "made between": b"mine\n"})
    play("t2", {"a": b"2\n", "b": b"2\n"})
    play("t3", {"b": b"0\n"})
    project.write({"made since": b"mine\n", "kept": b"edited since\n"})
    others = [project.folder / name for name in project.files() if name != "a"]
    for path in others:
        os.utime(path, ns=(LONG_AGO, LONG_AGO))
    present = project.files()

    assert by_path(project.rewind("t1")["changes"], "kind") == {"a": "edit"}
    assert project.files() == present | {"a": b"0\n"}
    assert {path.stat().st_mtime_ns for path in others} == {LONG_AGO}


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_private_file_stays_private(project, play):
    play("t1", {"a": b"1\n"})
    play("t2", {"a": b"2\n"})
    (project.folder / "a").chmod(0o600)
    project.rewind("t1")
    assert (project.folder / "a").stat().st_mode & 0o777 == 0o600


def test_a_file_changed_since_is_a_conflict_that_force_saves(project, play):
    first = play("t1", {"a": b"1\n"})
    play("t2", {"a": b"2\n", "b": None, "c": b"2\n", "calm": b"2\n", "mine": b"2\n"})
    project.write({"a": b"edited\n", "b": b"made again\n", "c": b"edited\n", "mine": None})
    present = project.files()
    assert project.conflicts("t1") == dict.fromkeys(["a", "b", "c", "mine"], "changedSince")

    forced = project.rewind("t1", force=True)
    assert project.files() == first
    project.undo(forced)
    assert project.files() == present


def test_a_file_changed_between_two_removed_turns_is_a_conflict(project, play):
    first = play("t1", {"b": b"1\n"})
    play("t2", {"a": b"2\n"})
    project.write({"a": b"2\nby hand\n"})
    play("t3", {"a": b"2\nby hand\n3\n"})
    assert project.conflicts("t1") == {"a": "changedBetweenTurns"}
    project.rewind("t1", force=True)
    assert project.files() == first


def test_the_users_work_just_before_the_removed_turns_is_kept(project, play):
    play("t1", {"a": b"1\n"})
    project.write({"a": b"1\nby hand\n"})
    play("t2", {"a": b"1\nby hand\n2\n"})
    project.rewind("t1")
    assert project.files()["a"] == b"1\nby hand\n"


def test_another_sessions_edit_is_a_conflict(project, play):
    other = Project(project.session.sidecar.open(), project.folder)
    other.edits("early", {"b": b"long before\n"})
    play("t1", {"a": b"1\n"})
    play("t2", {"a": b"2\n", "b": b"2\n"})
    other.edits("meanwhile", {"a": b"theirs\n", "unrelated": b"theirs\n"})
    other.edits("meanwhile", {"a": b"2\n"})
    other.session.call("session/close")

    assert project.conflicts("t1") == {"a": "otherSession"}
    forced = project.rewind("t1", force=True)
    assert by_path(forced["conflicts"], "session") == {"a": other.session.id}
    assert project.files()["unrelated"] == b"theirs\n"


def test_edits_by_a_child_or_copied_into_a_fork_are_no_conflict(project):
    first = project.turn("t1", {})
    child = project.session.sidecar.prepare(callingSession=project.session.id)
    Project(child, project.folder).edits("job", {"a": b"the child's\n"})
    project.edits("t2", {"b": b"2\n"})
    project.checkpoint("t2")
    project.session.fork()
    project.rewind("t1")
    assert project.files() == first


def test_a_fork_warns_of_the_work_of_its_parents_subagents(project):
    def delegate(name):
        child = project.session.sidecar.prepare(callingSession=project.session.id)
        Project(child, project.folder).edits("job", {name: b"the child's\n"})
        child.call("run/release")

    def warnings(session, turn):
        return Project(session, project.folder).rewind(turn, at="start", dryRun=True)["warnings"]

    project.edits("t1", {"a": b"1\n"})
    project.edits("t2", {"a": b"2\n"})
    delegate("b")
    project.edits("t3", {"a": b"3\n"})
    project.checkpoint("t4", "start")
    delegate("c")
    project.checkpoint("t4")
    same_ids = {"turnIdMapping": {turn: turn for turn in project.session.turn_ids()}}
    fork = project.session.fork(**same_ids)
    for session in (fork, fork.fork(**same_ids)):
        assert warnings(session, "t1") == [
            "before the fork, subagents worked without a checkpoint in turn t2, so some changes"
            " may not be put back"
        ]
    assert warnings(project.session, "t1") == warnings(fork, "t3") == []
    assert warnings(project.session.fork(throughTurnId="t1", **same_ids), "t1") == []


@pytest.mark.skipif(sys.platform != "linux", reason="other systems count a name's characters")
def test_a_name_that_is_too_long_for_this_system_is_left_out(project):
    before = project.files()
    project.edits("t1", {"a": b"1\n"})
    project.store("t1", "語" * 100, "edit", before=b"1\n", after=b"2\n")
    project.session.call("diff/get", workspace=str(project.folder))
    rewound = project.rewind("t1", at="start")
    assert by_path(rewound["leftOut"], "reason") == {"語" * 100: "unreadable"}
    assert project.files() == before


def test_a_kept_turn_without_a_checkpoint_makes_a_conflict(project):
    project.turn("t1", {})
    project.session.call("turn/create", turnId="t2")
    project.write({"a": b"by a command of t2\n"})
    project.turn("t3", {})
    assert project.conflicts("t2") == {"a": "noCheckpoint"}


def test_a_folder_of_the_users_in_the_way_is_left_even_with_force(project, play):
    play("t1", {"b": b"0\n"})
    play("t2", {"a": None, "b": b"2\n"})
    project.write({"a/notes": b"mine\n"})
    assert project.conflicts("t1") == {"a": "blocked"}
    project.rewind("t1", force=True)
    assert project.files() == {"a/notes": b"mine\n", "b": b"0\n", "mine": b"0\n"}


def test_a_folder_swapped_for_a_link_is_not_written_through(project, play, tmp_path):
    play("t1", {"dir/a": b"1\n", "dir/b": b"1\n"})
    play("t2", {"dir/a": b"2\n", "dir/b": None, "dir/c": b"2\n"})
    outside = (project.folder / "dir").rename(tmp_path / "outside")
    project.write({"dir": Link(str(outside))})
    present = project.files()
    forced = project.rewind("t1", force=True)
    reasons = {row["reason"] for row in forced["conflicts"] + forced["leftOut"]}
    assert reasons in ({"blocked"}, {"outsideWorkspace"})
    assert (project.files(), read_files(outside)) == (present, {"a": b"2\n", "c": b"2\n"})


def test_stored_edits_reach_nothing_outside_the_workspace(project, tmp_path):
    (tmp_path / "outside").mkdir()
    project.write({"door": Link("../outside")})
    first = project.edits("t1", {"a": b"1\n"})
    names = ["../outside/dots", str(tmp_path / "outside/absolute"), "door/linked"]
    project.edits("t2", dict.fromkeys([*names, "../work-twin/a", ".git/note", "a"], b"2\n"))
    rewound = project.rewind("t1", force=True)
    assert project.files() == first
    assert set(read_files(tmp_path / "outside")) == {"dots", "absolute", "linked"}
    assert (tmp_path / "work-twin/a").exists()
    assert (project.folder / ".git/note").exists()
    assert by_path(rewound["changes"], "kind") == {"a": "edit"}
    assert len(rewound["leftOut"]) + len(rewound["conflicts"]) == 5


def test_a_workspace_named_through_a_link_is_the_same_workspace(project, play, tmp_path):
    (tmp_path / "alias").symlink_to(project.folder)
    project.folder = tmp_path / "alias"
    first = play("t1", {"a": b"1\n"})
    play("t2", {"a": b"2\n"})
    project.rewind("t1")
    assert project.files() == first


def test_an_edit_stored_without_content_deletes_nothing(project):
    first = project.edits("t1", {"b": b"1\n"})
    project.store("t2", "a", "edit")
    assert by_path(project.rewind("t1", force=True)["leftOut"], "reason") == {"a": "noContent"}
    assert project.files() == first


def test_stored_edits_go_back_without_git(spawn, tmp_path):
    sidecar = spawn(env=os.environ | {"PATH": str(tmp_path / "nothing")}).initialize()
    project = Project(sidecar.open(), tmp_path / "work")
    first = project.edits("t1", {"a": b"1\r\n", "old": b"\0\xff", "empty": b""})
    project.rename("t2", "old", "dir/new")
    last = project.edits("t2", {"a": b"2", "empty": None, "made": b""})
    rewound = project.rewind("t1")
    assert project.files() == first
    project.undo(rewound)
    assert project.files() == last
    refusal = project.session.attempt("diff/get", patch=True)
    assert (refusal.kind, "git is not installed" in refusal.message) == ("notSupported", True)


def test_a_turn_cut_short_goes_back_by_its_edits(project):
    first = project.turn("t1", {"a": b"1\n"})
    project.turn("t2", {"a": b"2\n", "by shell": b"2\n"})
    project.edits("t3", {"a": b"3\n", "by tool": b"3\n"})
    project.rewind("t1")
    assert project.files() == first


def test_one_file_is_reverted_alone(project, play):
    play("t1", {"a": b"1\n", "b": b"1\n"})
    last = play("t2", {"a": b"2\n", "b": b"2\n"})
    session = project.session

    planned = session.call("session/revertFile", path="a", dryRun=True)
    assert (planned["changes"], project.files()) == ([{"path": "a", "kind": "edit"}], last)
    reverted = session.call("session/revertFile", path="a", fromTurnId="t2")
    assert (project.files(), session.turn_ids()) == (last | {"a": b"1\n"}, ["t1", "t2"])
    project.undo(reverted)
    assert project.files() == last

    project.write({"b": b"by hand\n"})
    session.call("session/revertFile", path="a")
    assert session.attempt("session/revertFile", path="b") == Refused("conflict")
    assert session.call("session/revertFile", path="mine")["changes"] == []
    assert project.files() == last | {"a": b"0\n", "b": b"by hand\n"}
    session.call("session/revertFile", path="b", force=True)
    assert project.files()["b"] == b"0\n"
