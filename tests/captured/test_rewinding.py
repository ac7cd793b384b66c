"""Taking back the turns of an agent that tells us of them through hooks."""

import json
import os
import pty
import subprocess
import sys

import pytest

from tests.harness import Refused, wait_until
from tests.harness.importing import import_path, imported
from tests.harness.project import git, read_tree, shell


def changed(ran):
    return sorted(change["path"] for change in ran.json["changes"])


def test_a_bare_rewind_steps_back_through_the_turns_and_undo_steps_forward(agent, folder, run):
    repository = read_tree(folder / ".git")
    found = agent.tree()
    agent.turn("one", "echo 1 > a; echo new > made")
    shell(folder, "echo by hand > mine")
    before_second = agent.tree()
    agent.turn("two", "rm notes .env; echo 2 > a")
    agent.turn("only a question")
    wrecked = agent.tree()

    first = run("rewind")
    assert (changed(first), agent.tree()) == ([".env", "a", "notes"], before_second)
    assert "agent-sidecar resume" in first.err and "@2 --before" in first.err
    shell(folder, "echo more >> notes")
    assert changed(run("rewind")) == ["a", "made"]
    assert agent.tree().keys() - found.keys() == {"mine"}
    assert "no turn" in run("rewind", code=1).err

    run("rewind", "--undo")
    run("rewind", "--undo", "--force")  # over the user's last edit
    assert agent.tree() == wrecked
    assert "no rewind to undo" in run("rewind", "--undo", code=1).err
    assert [turn["prompt"] for turn in run("show").json["turns"]] == [
        "one",
        "two",
        "only a question",
    ]
    assert [file["path"] for file in run("diff", "last", "@1").json["files"]] == ["a", "made"]
    assert read_tree(folder / ".git") == repository


@pytest.mark.parametrize("tool", ["claude-code", "gemini"])
def test_the_model_is_told_once_of_what_was_put_back(start, run, tool):
    agent = start(tool)
    agent.turn("one", "echo 1 > a")
    run("rewind")
    run("rewind", "--undo")
    assert agent.turn("two", "rm notes") == ""
    run("rewind")
    said = agent.prompt("three")
    if tool == "gemini":
        said = json.loads(said)["hookSpecificOutput"]["additionalContext"]
    assert "took back your earlier changes to 'notes'" in said
    assert agent.prompt("four") == ""


@pytest.mark.parametrize("has_own_clock", [False, True])
@pytest.mark.parametrize("tool", ["claude-code", "codex", "gemini", "pi"])
def test_it_equals_an_imported_session_plus_its_checkpoints(
    start, spawn, tmp_path, tool, has_own_clock
):
    agent = start(tool, has_own_clock=has_own_clock)
    agent.log.turn("go on")  # before capture was enabled
    agent.flush()
    for script in ("echo 1 > a", "echo 2 > a"):
        agent.turn("go on", script)
    captured = spawn().initialize().open(agent.session, create=False)
    [plain] = import_path(spawn(tmp_path / "plain").initialize(), agent.path)
    for part in ("turns", "events", "edits", "title"):
        assert imported(captured)[part] == imported(plain)[part]
    taken = [(one["turnId"], one["at"]) for one in captured.call("checkpoint/list")]
    assert taken == [(turn, at) for turn in plain.turn_ids()[1:] for at in ("start", "end")]


def test_the_transcript_is_read_after_the_stop_hook_with_no_command(agent, sidecar):
    agent.prompt("one")
    agent.stop()
    agent.log.reply("A late marmalade.")
    agent.flush()
    wait_until(lambda: not agent.readers(), "the reader to end")
    assert len(sidecar.call("session/search", query="marmalade")["hits"]) == 1


def test_a_turn_without_a_transcript_is_listed_and_is_refused_while_at_work(agent, folder, run):
    found = agent.tree()
    agent.feed(agent.payload("UserPromptSubmit", prompt="Tidy up"))
    shell(folder, "rm notes")
    assert [one["title"] for one in run("list").json["sessions"]] == ["Tidy up"]
    assert "still at work" in run("rewind", code=1).err

    agent.feed(agent.payload("SessionEnd"))
    assert run("rewind", code=1).json["conflicts"][0]["reason"] == "noCheckpoint"
    run("rewind", "--force")
    assert agent.tree() == found


def test_a_turn_is_over_when_its_agent_has_gone(agent, folder, run):
    short_lived = "import subprocess, sys; subprocess.run(sys.argv[1:])"
    agent.feed(agent.payload("UserPromptSubmit"), launcher=[sys.executable, "-c", short_lived])
    shell(folder, "rm notes")
    assert "busy" not in run("rewind", "--dry-run", code=1).json


@pytest.mark.parametrize(("answer", "is_rewound"), [(b"y\n", True), (b"\n", False)])
def test_after_esc_a_yes_on_the_terminal_is_enough(agent, folder, data_dir, answer, is_rewound):
    agent.prompt("Wreck it")
    shell(folder, "rm notes")
    agent.log.user("[Request interrupted by user]")
    agent.flush()
    ours, theirs = pty.openpty()
    os.write(ours, answer)
    command = [sys.executable, "-m", "agent_sidecar", "rewind", "--data-dir", data_dir]
    done = subprocess.run(command, stdin=theirs, stdout=theirs, stderr=theirs)
    shown = os.read(ours, 10_000).decode()
    os.close(ours), os.close(theirs)
    assert "Wreck it" in shown and "may hold your own work" in shown
    assert (done.returncode == 0, (folder / "notes").exists()) == (is_rewound, is_rewound)


def test_a_prompt_typed_in_mid_turn_belongs_to_that_turn(agent, folder, run):
    found = agent.tree()
    agent.prompt("one")
    shell(folder, "rm notes")
    agent.feed(agent.payload("UserPromptSubmit", prompt="and hurry"))
    queued = {"type": "queued_command", "prompt": "and hurry", "commandMode": "prompt"}
    agent.log.chain("attachment", attachment=queued)
    shell(folder, "rm a")
    agent.log.reply("Done.")
    agent.flush()
    agent.stop()
    assert len(run("show").json["turns"]) == 1
    run("rewind")
    assert agent.tree() == found


def test_a_prompt_that_the_transcript_lacks_keeps_its_place_and_its_checkpoints(agent, run):
    agent.turn("one", "echo 1 > a")
    agent.feed(agent.payload("UserPromptSubmit", prompt="<task-notification>"))
    shell(agent.folder, "rm notes")
    agent.stop()
    agent.turn("two", "echo 2 > a")
    assert [turn["prompt"] for turn in run("show").json["turns"]] == ["one", None, "two"]
    assert [changed(run("rewind")) for _ in range(3)] == [["a"], ["notes"], ["a"]]


def test_the_conversation_belongs_to_the_agent(agent, sidecar):
    for script in ("echo 1 > a", "echo 2 > a"):
        agent.turn("go on", script)
    session = sidecar.open(agent.session)
    first, _ = turns = session.turn_ids()
    assert session.attempt("session/rewind", turnId=first, files=False) == Refused("notSupported")
    assert session.call("session/rewind", turnId=first)["removedTurns"] == []
    assert (session.turn_ids(), (agent.folder / "a").read_text()) == (turns, "1\n")
    fork = session.fork(turnIdMapping={first: first})
    assert len(fork.call("session/rewind", turnId=first, files=False)["removedTurns"]) == 1


def test_the_work_of_a_second_agent_in_the_folder_is_a_conflict(start, folder, run):
    ours, theirs = start(), start("codex")
    ours.prompt("ours")
    theirs.turn("theirs", "echo 1 > theirs")
    shell(folder, "echo 1 > ours")
    ours.stop()
    [conflict] = run("rewind", ours.session, code=1).json["conflicts"]
    assert conflict == {"path": "theirs", "reason": "otherSession", "session": theirs.session}


@pytest.mark.parametrize("place", ["subfolder", "no git", "worktree", "git removed"])
def test_any_kind_of_folder_is_rewound_from_below_it(start, folder, run, monkeypatch, place):
    top = {"subfolder": folder / "sub", "git removed": folder}.get(place, folder.parent / "other")
    if place == "worktree":
        git(folder, "worktree", "add", str(top))
    (top / "deep").mkdir(parents=True)
    (top / "deep" / "keep").write_text("keep")
    agent = start(folder=top)
    found = agent.tree()
    agent.turn("wreck", "rm deep/keep; touch junk" + "; rm -rf .git" * (place == "git removed"))
    monkeypatch.chdir(top / "deep")
    run("rewind")
    assert agent.tree() == found


def test_a_number_that_could_be_two_turns_is_refused_on_a_terminal(run, sidecar, folder):
    session = sidecar.open("s", cwd=str(folder))
    for turn in ("2fa", "b", "c"):
        session.call("turn/create", turnId=turn)

    def kept(typed, **options):
        ran = run("fork", "s", typed, "--json", **options)
        return ran.err if ran.code else len(ran.json["turnIdMapping"])

    assert (kept("@2"), kept("2"), kept("3", terminal=True)) == (2, 1, 3)
    assert "could be turn @2" in kept("2", terminal=True, code=1)
    assert "has 3 turns" in kept("@4", code=1)
    assert "last --turn @1" in run("show", "@1", code=2).err


def test_the_hint_after_an_undo_is_short_and_takes_that_undo_back(agent, run):
    agent.turn("one", "echo 1 > a")
    run("rewind")
    rewound = agent.tree()
    hint = run("rewind", "--undo", terminal=True).out.partition("To undo: agent-sidecar ")[2]
    assert agent.tree() != rewound
    command, name, flag = hint.split()
    assert len(name) <= 20
    run(command, name, flag)
    assert agent.tree() == rewound
