"""The commands that read, fork, rewind and delete a session."""

import json
import subprocess

import pytest


def ids(listed):
    return [one["session"] for one in listed.json["sessions"]]


def test_list_is_json_in_a_pipe_and_a_tree_on_a_terminal(run, project):
    run("fork", "al", "fir", "--as", "beta")
    assert ids(run("list", "--cwd", "project")) == ["beta", "alpha-1"]
    assert run("list", "--json", terminal=True).json == run("list").json
    assert run("list", "-n", 1).json["more"]
    _, parent, fork = run("list", terminal=True).out.splitlines()
    assert parent.startswith("alpha-1") and "Count up" in parent
    assert fork.startswith("└ beta") and "(fork)" in fork
    assert [turn["prompt"] for turn in run("show", "b").json["turns"]] == ["write one"]


def test_show_and_context(run, project):
    assert "write two" in run("show", "al", terminal=True).out
    one_turn = run("show", "al", "--turn", "s", terminal=True).out
    assert "write two" in one_turn and "write one" not in one_turn
    digest = run("context", "al", "go on").json["text"]
    assert "write one" in digest and digest.endswith("go on")
    assert run("context", "al", "go on", "--text").out == digest + "\n"


def test_a_whole_id_wins_and_an_ambiguous_prefix_lists_the_candidates(run, call, data_dir):
    for session in ("ab", "abc"):
        call("session/open", session=session, title=f"title of {session}")
    assert run("show", "ab").json["info"]["session"] == "ab"
    assert run("show", "aBC").json["info"]["session"] == "abc", "imported ids are in lower case"
    for catalogue in data_dir.glob("catalogue*"):
        catalogue.unlink()
    run("context", "ab")
    assert not list(data_dir.glob("catalogue*")), "a whole id needs no listing"
    assert "abc  title of abc" in run("show", "a", code=1).err
    assert "no session" in run("show", "x", code=1).err
    run("delete", "", code=1)
    assert sorted(ids(run("list"))) == ["ab", "abc"]


def test_deleting_takes_no_other_session_by_its_prefix(run, call):
    for session in ("ab", "abc"):
        call("session/open", session=session)
    run("delete", "ab")
    assert "already in the trash" in run("delete", "ab", code=1).err
    run("delete", "a", "--permanent", code=1)
    assert "ab" in run("list", "--trash", terminal=True).out
    assert run("undelete", "a").json == {"session": "ab"}
    run("delete", "abc", "--permanent")
    assert ids(run("list")) == ["ab"]
    assert run("list", "--trash").json == []


def test_a_patch_in_a_pipe_applies_byte_for_byte(run, project):
    patch = run("diff", "al", "--patch").out.encode()
    git = ["git", "-c", "core.autocrlf=false", "apply", "--reverse"]
    subprocess.run(git, input=patch, cwd=project, check=True, capture_output=True)
    assert (project / "a.txt").read_bytes() == b"zero\r\n"
    assert "-one\n+two\n" in run("diff", "al", "sec", terminal=True).out
    assert "+1 -1  a.txt" in run("diff", "al", "--stat", terminal=True).out


def test_rewind_stops_at_a_conflict_and_a_forced_one_is_undone(run, project):
    file = project / "a.txt"
    assert "Would change 1 file" in run("rewind", "al", "f", "--dry-run", terminal=True).out
    assert file.read_bytes() == b"two\r\n"
    run("rewind", "al", "--undo", code=1)
    file.write_bytes(b"mine")
    run("rewind", "al", "f", "--dry-run", code=1)
    assert run("rewind", "al", "f", code=1).json["conflicts"][0]["path"] == "a.txt"
    assert file.read_bytes() == b"mine"
    assert run("rewind", "al", "f", "--force").json["removedTurns"] == ["second"]
    assert file.read_bytes() == b"one\r\n"
    run("rewind", "al", "--undo", terminal=True)
    assert file.read_bytes() == b"mine"


def test_diff_and_rewind_say_what_they_cannot_cover(run, project):
    command = {"type": "tool_call", "turnId": "third", "payload": {"name": "bash"}}
    run("call", "event/append", json.dumps({"session": "alpha-1", "events": [command]}))
    shown = run("diff", "al", "third", terminal=True)
    assert "No changes that can be shown." in shown.out
    piped = run("diff", "al", "third")
    assert "in turn third," in piped.json["warnings"][0]
    for done in (piped, run("context", "al", "--handover"), run("rewind", "al", "f", "--dry-run")):
        assert "Warning: shell commands ran without a checkpoint in turn @3," in done.err


def test_call_reads_stdin_and_opens_the_session(run, project):
    turns = run("call", "turn/list", stdin=json.dumps({"session": "alpha-1"})).json
    assert [turn["turnId"] for turn in turns] == ["first", "second"]


@pytest.mark.parametrize(
    ("method", "params", "kind"),
    [
        ("no/such", "{}", "methodNotFound"),
        ("turn/list", "{", "parseError"),
        ("turn/list", "{}", "invalidParams"),
        ("turn/create", '{"session": "absent", "turnId": "t"}', "sessionNotFound"),
    ],
)
def test_a_failed_call_gives_its_kind_and_makes_nothing(run, method, params, kind):
    assert run("call", method, params, code=1).json["error"]["data"]["kind"] == kind
    assert ids(run("list")) == []
