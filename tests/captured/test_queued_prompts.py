"""Prompts that are typed while a turn is at work, whose hook names that turn."""

import pytest

from tests.harness.project import shell


def queue(agent, text, turn):
    agent.feed(agent.payload("UserPromptSubmit", prompt=text, prompt_id=turn))


def finish(agent, script, turn):
    shell(agent.folder, script)
    agent.log.reply("Done.")
    agent.flush()
    agent.stop(prompt_id=turn)


def deliver(agent, text, turn):
    agent.log.user(text, promptId=turn)
    agent.flush()


def history(run):
    """Each turn's prompt and the files that it changed."""
    prompts = [turn["prompt"] for turn in run("show").json["turns"]]
    diffs = (run("diff", "last", f"@{n}").json["files"] for n in range(1, len(prompts) + 1))
    return [
        (said, [one["path"] for one in diff]) for said, diff in zip(prompts, diffs, strict=True)
    ]


def test_those_that_wait_for_the_stop_get_their_checkpoints_with_no_prompt_hook(agent, run):
    agent.prompt("one", prompt_id="id1")
    queue(agent, "two", "id1")
    finish(agent, "touch 1", "id1")
    agent.stop(prompt_id="id1")  # a second hook for the same event
    deliver(agent, "two", "id2")
    shell(agent.folder, "touch 2")
    assert "still at work" in run("rewind", code=1).err
    queue(agent, "three", "id2")
    finish(agent, "true", "id2")
    deliver(agent, "three", "id3")
    finish(agent, "touch 3", "id3")
    assert history(run) == [("one", ["1"]), ("two", ["2"]), ("three", ["3"])]


def test_one_that_its_turn_takes_in_begins_none(agent, run):
    found = agent.tree()
    agent.prompt("one", prompt_id="id1")
    queue(agent, "hurry", "id1")
    queued = {"type": "queued_command", "prompt": "hurry", "commandMode": "prompt"}
    agent.log.chain("attachment", attachment=queued)
    finish(agent, "touch 1", "id1")
    assert history(run) == [("one", ["1"])]
    run("rewind")
    assert agent.tree() == found


@pytest.mark.parametrize("next_prompt", ["two", "another"])
def test_one_that_is_withdrawn_begins_none(agent, run, next_prompt):
    agent.prompt("one", prompt_id="id1")
    queue(agent, "two", "id1")
    finish(agent, "touch 1", "id1")
    shell(agent.folder, "touch mine")
    agent.prompt(next_prompt, prompt_id="id2")
    finish(agent, "touch 2", "id2")
    assert history(run) == [("one", ["1"]), (next_prompt, ["2"])]


def test_one_that_esc_sends_is_taken_back_with_the_turn_that_it_cut_short(agent, run):
    found = agent.tree()
    agent.prompt("one", prompt_id="id1")
    shell(agent.folder, "rm notes")
    queue(agent, "two", "id1")
    agent.log.user("[Request interrupted by user]")
    deliver(agent, "two", "id2")
    assert "still at work" in run("rewind", code=1).err
    finish(agent, "touch 2", "id2")
    assert [one["path"] for one in run("rewind", code=1).json["conflicts"]] == ["2", "notes"]
    run("rewind", "--force")
    assert agent.tree() == found


def test_in_codex_it_ends_one_turn_and_begins_the_next(start, run):
    agent = start("codex")
    agent.prompt("one", turn_id="id1")
    shell(agent.folder, "touch 1")
    agent.log.reply("Under way.")
    agent.flush()
    run("show")  # the stand-in gives way
    agent.prompt("two", turn_id="id1")
    finish(agent, "touch 2", "id1")
    assert history(run) == [("one", ["1"]), ("two", ["2"])]
