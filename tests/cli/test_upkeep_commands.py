"""The commands that work on the whole data directory."""

import pytest


def test_search_takes_dates_and_paths_as_typed(run, project):
    hits = run("search", "write", "two", "--after", "7d", "--cwd", ".").json["hits"]
    assert [hit["session"] for hit in hits] == ["alpha-1"]
    assert "alpha-1" in run("search", "--file", "./project/a.txt", terminal=True).out
    assert run("search", "two", "--before", "2001-02-03", code=1).json["hits"] == []


@pytest.mark.parametrize(
    "arguments",
    [
        ("search", "x", "--after", "soon"),
        ("search", "x", "--after", "99999999y"),
        ("gc", "--older-than", "30"),
        ("gc", "--max-size", "-1GB"),
        ("gc", "--permanent"),
        ("move", "", "new"),
        ("rewind", "alpha", "--before"),
    ],
)
def test_a_mistyped_command_does_nothing(run, data_dir, arguments):
    run(*arguments, code=2)
    assert not data_dir.exists()


def test_an_export_imports_again_although_another_file_is_refused(run, project, tmp_path):
    run("export", "al", "notes.md")
    assert "write two" in (tmp_path / "notes.md").read_text(encoding="utf-8")
    run("export", "al", "notes.md", code=1)
    run("export", "al")
    run("delete", "alpha-1", "--permanent")
    imported = run("import", "notes.md", "alpha-1.jsonl", code=1)
    assert imported.json["refused"] == [str(tmp_path / "notes.md")]
    assert "notes.md" in imported.err
    (session,) = imported.json["sessions"]
    assert len(run("show", session).json["turns"]) == 2
    assert "0 new events" in run("import", "alpha-1.jsonl", terminal=True).out


def test_move(run, project, tmp_path):
    assert "Would move" in run("move", "project", "new", "--dry-run", terminal=True).out
    assert run("move", "project", tmp_path, "--dry-run").err == ""
    moved = run("move", "project", "new")
    assert moved.json["sessions"] == ["alpha-1"]
    assert f"there is no folder {tmp_path / 'new'}" in moved.err
    assert run("show", "al").json["info"]["cwd"] == str(tmp_path / "new")
    run("move", "project", "new", code=1)


def test_gc_prunes_only_when_asked(run, project):
    assert "alpha-1" in run("gc", terminal=True).out
    assert run("gc", "--older-than", "1d").json["sessions"] == []
    assert "Would prune 1 session" in run("gc", "--max-size", 0, "--dry-run", terminal=True).out
    assert len(run("gc", "--max-size", "1kB").json["sessions"]) == 1
    run("undelete", "al")


def test_doctor_fails_on_a_damaged_session_which_can_still_be_deleted(run, project, data_dir):
    assert "no problems" in run("doctor", terminal=True).out
    (database,) = data_dir.rglob("session.db")
    database.write_bytes(database.read_bytes()[:5000])
    assert "1 problem" in run("doctor", "--no-salvage", terminal=True, code=1).out
    assert "without --no-salvage" in run("doctor", "--no-salvage", terminal=True, code=1).out
    database.write_bytes(b"no database" * 500)
    assert "`agent-sidecar delete`" in run("doctor", terminal=True, code=1).out
    assert "doctor" in run("list").err
    run("show", "alpha-1", code=1)
    run("delete", "alpha-1")


def test_an_only_copy_is_named_and_a_person_is_asked(run, call, project, monkeypatch):
    call("session/rewind", session="alpha-1", turnId="first", workspace=str(project))
    [state] = run("gc", "--copies").json
    assert state["files"] == [str(project / "a.txt")]
    assert "Would free" in run("gc", "--free", state["id"], "--dry-run", terminal=True).out
    monkeypatch.setattr("tests.cli.conftest._Stream.isatty", lambda _: True)
    for words in (("gc", "--free", state["id"]), ("delete", "alpha-1", "--permanent")):
        refused = run(*words, terminal=True, stdin="n\n", code=1)
        assert "only copy" in " ".join(refused.err.split())
    monkeypatch.setattr("tests.cli.conftest._Stream.isatty", lambda _: False)
    assert run("gc", "--copies").json == [state]
    assert "only copy" in " ".join(run("delete", "alpha-1", "--permanent").err.split())
    assert run("gc", "--copies").json == []
