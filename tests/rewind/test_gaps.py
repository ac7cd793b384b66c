"""Whatever a diff or a rewind cannot see or put back is named, and so is other sessions' work."""

import pytest

from tests.harness import event
from tests.harness.project import Project, by_path, git


@pytest.fixture
def project(session, tmp_path):
    project = Project(session, tmp_path / "work")
    git(project.folder, "init")
    project.write({".gitignore": b"/config/.env\n/cache/\n*.log\n", "a": b"0\n"})
    project.write({"config/.env": b"KEY=1", "config/app": b"x", "cache/deep/costly": b"y"})
    return project


def other_session(project):
    return Project(project.session.sidecar.open(), project.folder, "private")


@pytest.mark.parametrize(
    ("name", "arguments", "is_shell"),
    [
        ("Bash", {}, True),
        ("exec_command", {}, True),
        ("run_in_terminal", {}, True),
        ("run", '{"cmd": "make"}', True),
        ("str_replace_editor", {"command": "view", "path": "a"}, False),
        ("publish", {}, False),
    ],
)
@pytest.mark.parametrize("turn", [{"turnId": "t2"}, {}], ids=["named", "unnamed"])
def test_commands_without_a_checkpoint_draw_a_warning(session, name, arguments, is_shell, turn):
    for one in ("t1", "t2"):
        session.call("turn/create", turnId=one)
    session.append(event("tool_call", id="c", name=name, arguments=arguments) | turn)
    assert session.call("diff/get", turnId="t1")["warnings"] == []
    for result in (session.call("diff/get"), session.call("session/rewind", turnId="t1")):
        assert ["turn t2" in one for one in result["warnings"]] == [True] * is_shell


def test_so_do_a_subagents_commands_but_not_checkpointed_ones(project):
    session, command = project.session, event("tool_call", id="c", name="shell")
    project.shell_turn("t1", "echo 1 > a", ends=False)
    session.append(command | {"turnId": "t1"})
    project.checkpoint("t1")
    session.append(event("message", role="user") | {"turnId": "t2"})
    session.sidecar.prepare(callingSession=session.id).append(command)
    [warning] = project.rewind("t1", at="start")["warnings"]
    assert "without a checkpoint in turn t2," in warning


def test_a_first_turn_with_only_an_end_says_that_it_has_no_baseline(project):
    project.turn("t1", {"a": b"1\n"})
    for result in (project.diff(), project.rewind("t1", at="start")):
        assert "one side of turn t1" in result["warnings"][0]


@pytest.mark.parametrize(
    ("command", "lost", "kept"),
    [
        ("mv config settings", "config/.env", "settings/.env"),
        ("mv config/.env keys", "config/.env", "keys"),
        ("cp config/.env .env; rm config/.env", "config/.env", ".env"),
        ("mv cache stuff", "cache", "stuff"),
    ],
)
def test_an_ignored_file_that_moved_into_view_stays_and_is_named(project, command, lost, kept):
    project.shell_turn("t", command)
    diff = project.diff(patch=True)
    assert "KEY=1" not in diff["patch"]
    for result in (diff, project.rewind("t", at="start")):
        assert by_path(result["leftOut"], "reason") == {lost: "ignored", kept: "ignored"}
    assert {b"KEY=1", b"y", b"x"} <= set(project.files().values())


@pytest.mark.parametrize("command", ["echo KEY=22 > config/.env", "rm config/.env"])
def test_an_ignored_file_that_changed_or_went_is_named(project, command):
    project.shell_turn("t", f"{command}; touch new.log cache/more")
    for result in (project.diff(), project.rewind("t", at="start")):
        assert result["leftOut"] == [{"path": "config/.env", "reason": "ignored"}]
        assert result["warnings"][0].endswith(": cache, new.log")


def test_an_edit_without_content_is_named_unless_a_checkpoint_has_the_file(project):
    project.shell_turn("t1", "echo 1 > a")
    project.store("t1", "a", "edit")
    project.store("t2", "config/app", "edit")
    for result in (project.diff(), project.rewind("t1", at="start")):
        assert by_path(result["leftOut"], "reason") == {"config/app": "noContent"}
    assert project.files()["a"] == b"0\n"


def test_a_file_that_came_and_went_within_a_turn_does_not_come_back(project):
    found = project.shell_turn("t", "echo draft > scratch", ends=False)
    project.edits("t", {"scratch": b"edited"})
    project.turn("t", {"scratch": None})
    assert project.rewind("t", at="start")["conflicts"] == []
    assert project.tree() == found


def test_a_diff_names_what_a_patch_cannot_hold(project):
    project.shell_turn("t", "chmod 600 a; mkdir hollow")
    diff = project.diff()
    assert (diff["files"], diff["warnings"][0].rpartition(": ")[2]) == ([], "a, hollow")


def test_after_a_new_clone_the_stored_edits_serve_and_the_loss_is_told(project):
    project.checkpoint("t", "start")
    project.edits("t", {"a": b"1\n"})
    project.turn("t", {"by a command": b"1"})
    project.shell("rm -rf .git; git init -q")
    for result in (project.diff(), project.rewind("t", at="start")):
        assert "no longer has the checkpoints of turn t" in result["warnings"][0]
    assert project.files()["a"] == b"0\n"


@pytest.mark.parametrize("theirs", ["whole", "open", "ends only", "in a subfolder"])
def test_another_sessions_checkpointed_work_is_a_conflict(project, theirs):
    other, name = other_session(project), "config/b"
    if theirs == "in a subfolder":
        other.folder, name = project.folder / "config", "b"
    other.checkpoint("before")
    project.checkpoint("t", "start")
    if theirs == "ends only":
        other.turn("t", {name: b"work"})
    else:
        other.shell_turn("t", f"echo work > {name}", ends=theirs != "open")
    project.checkpoint("t")
    assert project.conflicts("t", at="start") == {"config/b": "otherSession"}


def test_sessions_that_take_turns_in_one_tree_do_not_conflict(project):
    other, killed = other_session(project), other_session(project)
    killed.shell_turn("t", "echo 1 > a", ends=False)
    other.turn("t1", {"a": b"theirs, earlier"})
    project.shell_turn("t", "echo ours > a")
    other.turn("t2", {"b": b"theirs, later"})
    project.session.fork()
    assert by_path(project.rewind("t", at="start")["changes"], "kind") == {"a": "edit"}


def test_a_change_deep_in_an_ignored_folder_is_named(project):
    project.shell_turn("t1", "echo z > cache/deep/costly")
    project.shell_turn("t2", "echo 2 > a")
    assert project.diff(turnId="t2")["warnings"] == project.rewind("t1")["warnings"] == []
    for result in (project.diff(), project.rewind("t1", at="start")):
        assert result["warnings"][0].endswith(": cache")


def test_a_turn_between_checkpoints_goes_back_by_its_edits_to_the_users_work(project):
    project.shell_turn("t1", "true")
    project.write({"a": b"by hand\n"})
    project.edits("t2", {"a": b"by a tool\n"})
    project.session.append(event("tool_call", name="bash") | {"turnId": "t2"})
    project.shell_turn("t3", "true")
    assert "without a checkpoint in turn t2" in project.rewind("t1")["warnings"][0]
    assert project.files()["a"] == b"by hand\n"
