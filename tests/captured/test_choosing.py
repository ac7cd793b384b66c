"""Which session and which turn a bare `rewind` takes, and where it must stop."""

import pytest

from tests.harness.project import git, shell, write_files


def shell_turn(agent, script):
    agent.prompt(script)
    agent.log.tool("Bash", {"command": script}, {})
    shell(agent.folder, script)
    agent.log.reply("Done.")
    agent.flush()
    agent.stop()


@pytest.mark.parametrize(
    ("script", "by_hand", "named"),
    [
        ("echo wrecked > lib/x", "true", "lib is left out"),
        ("echo wrecked > data/x", "true", "ignored folders"),
        ("rm -rf .git", "true", ".git was removed"),
        ("echo wrecked > notes", "printf mine > notes", "nothing of that turn"),
    ],
)
def test_a_turn_that_cannot_be_put_back_is_not_passed_over(
    agent, folder, run, script, by_hand, named
):
    write_files(folder, {".gitignore": b"data", "data/x": b"0"})
    if "lib" in script:
        write_files(folder, {"lib/x": b"0"})
        git(folder / "lib", "init")
    shell_turn(agent, "echo good > a")
    shell_turn(agent, script)
    shell(folder, by_hand)
    assert named in run("rewind", code=1).err
    assert (folder / "a").read_text() == "good\n"


def test_a_bare_undo_stops_at_the_users_later_work(agent, folder, run):
    agent.turn("one", "echo 1 > a")
    run("rewind")
    shell(folder, "echo mine > a")
    assert "1 conflict" in run("rewind", "--undo", code=1).err
    assert (folder / "a").read_text() == "mine\n"


def test_a_fork_does_not_hide_the_session_that_is_at_work(agent, folder, run):
    agent.prompt("one")
    shell(folder, "rm notes")
    run("fork")
    assert "still at work" in run("rewind", code=1).err


def test_the_newest_session_counts_and_the_one_with_work_to_do_is_named(
    start, folder, run, monkeypatch
):
    (folder / "sub").mkdir()
    below, above = start(folder=folder / "sub"), start()
    below.turn("Make one", "touch made")
    above.turn("only a question")
    monkeypatch.chdir(folder / "sub")
    refusal = run("rewind", code=1).err
    assert above.session[:8] in refusal and f"rewind {below.session[:8]}" in refusal
    assert (folder / "sub" / "made").exists()


def test_a_hand_over_says_that_its_history_holds_rewound_turns(agent, run, tmp_path, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(tmp_path / "pi"))
    for script in ("echo 1 > a", "echo 2 > a"):
        agent.turn(script, script)
    run("rewind")
    assert "rewound the files of 1 turn" in run("resume", "--in", "pi").err
    assert "rewound" not in run("resume", "last", "@1", "--in", "pi").err


def test_a_rename_does_not_make_an_old_session_the_latest(start, folder, run):
    old, new = start(), start()
    old.turn("Make one", "touch old")
    new.turn("Make another", "touch new")
    run("rename", old.session, "Renamed")
    run("rewind")
    assert (folder / "old").exists() and not (folder / "new").exists()
    run("rewind", old.session)
    run("rename", new.session, "Renamed too")
    run("rewind", "--undo")
    assert (folder / "old").exists() and not (folder / "new").exists()
