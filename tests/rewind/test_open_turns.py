"""A turn that has a start checkpoint and no end, and one that a host ends explicitly."""

import shutil

import pytest

from tests.harness import event
from tests.harness.events import call, message, result
from tests.harness.project import Project, by_path, git
from tests.harness.workspace import Workspace


@pytest.fixture(params=[None, "private"])
def project(request, session, tmp_path):
    project = Project(session, tmp_path / "work", request.param)
    git(project.folder, "init")
    project.write({"a": b"0\n", "notes": b"mine\n"})
    return project


def test_what_no_edit_explains_is_a_conflict_that_force_takes_back(project):
    found = project.shell_turn(
        "t", "echo broken > a; rm notes; echo x > junk; mkdir hollow", ends=False
    )
    wrecked, names = project.tree(), ["a", "notes", "junk", "hollow/"]
    assert project.conflicts("t", at="start") == dict.fromkeys(names, "noCheckpoint")
    rewound = project.rewind("t", at="start", force=True)
    assert project.tree() == found
    project.undo(rewound)
    assert project.tree() == wrecked


def test_what_stored_edits_explain_needs_no_force(project):
    found = project.shell_turn("t", "true", ends=False)
    project.edits("t", {"a": b"1\n", "new/b": b"1\n"})
    child = project.session.sidecar.prepare(callingSession=project.session.id)
    Project(child, project.folder).edits("job", {"a": b"2\n", "notes": None})
    assert project.rewind("t", at="start")["conflicts"] == []
    assert project.tree() == found


def test_an_edit_explains_only_its_own_part(project):
    found = project.shell_turn("t", "echo by a command > a", ends=False)
    project.edits("t", {"a": b"then by a tool\n", "notes": b"by a tool\n"})
    project.write({"notes": b"then by hand\n"})
    assert project.conflicts("t", at="start") == dict.fromkeys(["a", "notes"], "changedSince")
    project.rewind("t", at="start", force=True)
    assert project.tree() == found


@pytest.mark.parametrize("is_last", [True, False])
def test_a_rewind_to_an_earlier_turn_takes_the_open_one_too(project, is_last):
    project.shell_turn("t1", "echo 1 > a")
    found = project.shell_turn("t2", "echo 2 > a")
    project.shell_turn("t3", "rm notes", ends=False)
    if not is_last:
        project.shell_turn("t4", "echo 4 > b")
    assert project.conflicts("t1") == {"notes": "noCheckpoint"}
    project.rewind("t1", force=True)
    assert project.tree() == found


def test_its_diff_is_with_the_present_and_writes_nothing(project):
    project.shell_turn("t", "echo 1 > a; rm notes", ends=False)
    objects = sorted((project.folder / ".git/objects").rglob("*"))
    diff = project.diff(turnId="t", patch=True)
    assert by_path(diff["files"], "kind") == {"a": "edit", "notes": "delete"}
    assert "-0\n+1\n" in diff["patch"]
    assert "no end checkpoint" in diff["warnings"][0]
    assert sorted((project.folder / ".git/objects").rglob("*")) == objects
    assert len(project.session.call("checkpoint/list")) == 1


@pytest.mark.parametrize("wreck", ["rm -rf .git", "echo junk > .git/index"])
def test_a_private_one_goes_back_after_it_wrecked_the_repository(session, tmp_path, wreck):
    workspace = Workspace(tmp_path / "work")
    workspace.write("a", "0")
    workspace.commit()
    project = Project(session, workspace.path, "private")
    found = project.shell_turn("t", f"rm a; {wreck}", ends=False)
    project.rewind("t", at="start", force=True)
    assert project.tree() == found


def test_a_workspace_that_is_gone_is_an_error_and_no_success(project):
    project.shell_turn("t", "true", ends=False)
    shutil.rmtree(project.folder)
    assert (
        "is not there" in project.session.attempt("session/rewind", turnId="t", at="start").message
    )
    assert project.session.turn_ids() == ["t"]


@pytest.mark.parametrize(
    ("ending", "verdict"),
    [
        ([event("turn_end", outcome="completed")], "completed"),
        ([event("turn_end", outcome="aborted") | {"turnId": "t"}], "aborted"),
        ([message("assistant"), event("turn_end", outcome="failed")], "failed"),
        ([event("turn_end", outcome="completed") | {"turnId": "another"}], None),
        ([event("turn_end", outcome="completed"), message("user")], None),
        ([event("turn_end", message="a host's own event of this name")], None),
    ],
)
def test_an_explicit_end_outranks_inference(session, ending, verdict):
    session.append(message("user"), call("c"), result("c") | {"turnId": "t"}, *ending)
    assert [one["reason"] for one in session.call("restore/plan")["skipped"]] == [verdict] * bool(
        verdict
    )
    assert session.call("session/info")["interrupted"] == (verdict is None)


def test_a_later_end_checkpoint_does_not_close_it(project):
    project.shell_turn("t1", "true", ends=False)
    project.write({"by hand": b"mine\n"})
    project.checkpoint("t2")
    assert project.conflicts("t1", at="start") == {"by hand": "noCheckpoint"}


@pytest.mark.parametrize("by_subagent", [False, True])
def test_a_command_after_the_end_checkpoint_is_named(project, by_subagent):
    project.checkpoint("t", "start")
    parent = project.session
    worker = parent.sidecar.prepare(callingSession=parent.id) if by_subagent else parent
    command = event("tool_call", callId="c", name="bash", arguments={"command": "rm notes"})
    worker.call("event/append", events=[command])
    project.checkpoint("t")
    assert project.rewind("t", at="start", dryRun=True)["warnings"] == []
    project.diff()  # outlasts the millisecond of the checkpoint
    worker.call("event/append", events=[command])
    [warning] = project.rewind("t", at="start")["warnings"]
    assert warning.startswith("shell commands were recorded after the end checkpoint of turn t,")


def test_work_in_another_folder_is_named(project, tmp_path):
    project.shell_turn("t1", "echo 1 > a")
    second = Project(project.session, tmp_path / "second")
    second.shell_turn("t2", "echo 2 > b")
    warnings = second.rewind("t1", at="start")["warnings"]
    assert warnings == [f"changes in other folders are not put back: {project.folder}"]
