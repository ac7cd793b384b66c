"""What people type by mistake, and whether the answer leads them on."""

import re

import pytest


@pytest.mark.parametrize(
    ("typed", "meant"), [("lsit", "list"), ("undo", "rewind"), ("help", "--help")]
)
def test_a_command_that_does_not_exist_names_the_likely_one(run, typed, meant):
    assert f" {meant}`?" in run(typed, code=2).err


def test_a_word_like_no_command_gets_no_guess(run):
    assert "Did you mean" not in run("xyzzy", code=2).err


@pytest.mark.parametrize("command", ["show", "diff", "fork", "context"])
def test_the_advice_for_a_turn_without_a_session_works(run, project, monkeypatch, command):
    monkeypatch.chdir(project)
    [advice] = re.findall("`(.*)`", run(command, "@2", code=2).err)
    assert ("@2" in advice) == (command != "context")  # which would take it for a prompt
    run(command, *advice.split())


def test_a_word_that_is_no_session_is_told_what_to_type(run, project):
    assert "`--in codex`" in run("resume", "codex", code=2).err
    assert "`agent-sidecar list`" in run("export", "notes.html", code=1).err


def test_a_search_of_no_sessions_points_to_import(run, call):
    assert "agent-sidecar import" in run("search", "flaky", terminal=True, code=1).out
    call("session/open", session="one")
    assert run("search", "flaky", terminal=True, code=1).out == "Nothing found.\n"


def test_a_hint_tells_its_session_from_one_that_starts_alike(run, call, project):
    ids = [f"01a2b18a-{part}-7e80-a694-bb86c285fe44" for part in ("2e2f", "9c01")]
    for id in ids:
        run("fork", "alpha-1", "--as", id)
    hint = run("rewind", ids[0], "@1", "--only", "conversation", terminal=True).out
    words = hint.partition("To undo: agent-sidecar ")[2].split()
    assert words[1] == "01a2b18a-2"
    run(*words)
    assert len(call("turn/list", session=ids[0])) == 2


@pytest.mark.parametrize(
    "words", [["list", "--limit", "1"], ["search", "flaky"], ["status"]], ids=lambda one: one[0]
)
def test_an_id_that_is_shown_differs_from_those_that_are_not(
    run, call, tmp_path, monkeypatch, words
):
    for name in ("HOME", "USERPROFILE"):  # `status` reads the agents' settings
        monkeypatch.setenv(name, str(tmp_path / "home"))
    hidden, shown = (f"01a2b18a-{part}-7e80-a694-bb86c285fe44" for part in ("2e2f", "9c01"))
    call("session/open", session=hidden)
    call("session/open", session=shown, title="A flaky test", cwd=str(tmp_path.resolve()))
    [name] = re.findall(r"01a2\S+", run(*words, terminal=True).out)
    assert run("show", name).json["info"]["session"] == shown


def test_a_search_that_reaches_its_limit_says_so(run, project):
    run("fork", "alpha-1")
    assert "--limit" in run("search", "two", "--limit", 1, terminal=True).out
    assert "--limit" not in run("search", "two", terminal=True).out
