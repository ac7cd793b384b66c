"""`snapshot export`, `snapshot import` and `fork --worktree`."""

import shlex
from pathlib import Path


def test_a_snapshot_goes_to_another_data_dir_once_its_secret_is_given(run, call, project, tmp_path):
    call("environment/set", session="alpha-1", environment={"env": {"API_KEY": "old"}})
    call("checkpoint/create", session="alpha-1", turnId="second", workspace=str(project))
    said = run("snapshot export", "al", "a.snapshot", terminal=True).out
    assert "API_KEY" in said
    assert "not redacted" in said
    run("snapshot export", "al", "a.snapshot", code=1)
    (location,) = run("snapshot export", "al", "a.snapshot", "--overwrite").json["redacted"]

    elsewhere = ("--data-dir", tmp_path / "other")
    assert location in run("snapshot import", "a.snapshot", *elsewhere, code=1).err
    assert "hunter2" not in run("snapshot import", "a.snapshot", "--set", "hunter2", code=2).err
    given = ("--set", f"{location}=new=", "--into", "copy")
    said = run("snapshot import", "a.snapshot", *elsewhere, *given, terminal=True).out
    assert "Loaded 1 session as alpha-1" in said
    assert (tmp_path / "copy" / "a.txt").read_bytes() == b"two\r\n"
    environment = run("call", "environment/get", '{"session": "alpha-1"}', *elsewhere).json
    assert environment["env"] == {"API_KEY": "new="}


def test_a_snapshot_needs_new_ids_beside_its_source(run, project):
    run("snapshot export", "al", "a.snapshot")
    run("snapshot import", "a.snapshot", code=1)
    assert run("snapshot import", "a.snapshot", "--as", "beta").json["session"] == "beta"
    fresh = run("snapshot import", "a.snapshot", "--fresh-ids", "--into", "copy")
    assert fresh.json["session"] != "alpha-1"
    assert "holds no files" in fresh.err


def test_a_fork_s_own_files_outlive_the_command(run, project):
    folder = Path(run("fork", "al", "first", "--worktree", "--as", "beta").json["folder"])
    assert run("show", "beta").json["info"]["cwd"] == str(folder)
    assert (folder / "a.txt").read_bytes() == b"one\r\n"
    assert (project / "a.txt").read_bytes() == b"two\r\n"


def test_gc_names_a_fork_s_own_files_and_the_command_that_frees_them(run, project):
    folder = Path(run("fork", "al", "--worktree").json["folder"])
    pruned = run("gc", "--max-size", 0, "--permanent", "--empty-trash")
    assert len(pruned.json["sessions"]) == 2
    listed = run("gc", "--copies", terminal=True)
    for ran in (pruned, listed, run("gc", terminal=True)):
        assert str(folder) in ran.err
    assert "There are none" not in listed.out
    assert (folder / "a.txt").exists()

    run(*shlex.split(pruned.err.partition("run: agent-sidecar ")[2]))
    assert not folder.exists()
    assert run("gc", "--copies", terminal=True)[1:] == ("There are none.\n", "")


def test_gc_names_a_snapshot_s_files_that_outlive_a_prune(run, project, data_dir):
    (folder := data_dir / "workspaces" / "beta-1").mkdir(parents=True)
    (folder / "mine.txt").write_text("work")
    said = run("gc", "--max-size", 0, "--permanent").err
    assert "mine.txt" in said
    run(*shlex.split(said.partition("run: agent-sidecar ")[2]))
    assert not folder.exists()
