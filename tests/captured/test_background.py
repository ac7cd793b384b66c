"""A subagent works on after its parent's turn has stopped."""

from datetime import UTC, datetime

import pytest

from tests.formats import transcripts
from tests.harness import next_millisecond
from tests.harness.importing import write_log
from tests.harness.project import shell

REPORT = "<task-notification>a1 has finished</task-notification>"


class Subagent:
    def __init__(self, agent):
        self._agent, self._log = agent, transcripts.Claude(agent.folder, agent.log.id)
        self._path = agent.path.with_suffix("") / "subagents" / "agent-a1.jsonl"
        self._write("user", "Help")

    def calls(self):
        call = {"type": "tool_use", "id": "call", "name": "Bash", "input": {"command": "rm notes"}}
        self._write("reply", [call])

    def finishes(self):
        shell(self._agent.folder, "rm notes")
        self._write("user", [{"type": "tool_result", "tool_use_id": "call", "content": ""}])
        self._write("reply", "Helped.")

    def is_stopped(self):
        self._write("user", "[Request interrupted by user for tool use]")

    def _write(self, kind, content):
        next_millisecond()
        getattr(self._log, kind)(content, isSidechain=True, agentId="a1")
        now = datetime.now(UTC).isoformat()
        write_log(self._path, [self._log.records[-1] | {"timestamp": now}], "a")


@pytest.fixture
def subagent(agent):
    """Its parent's turn has changed the file `a`, and stopped."""
    agent.prompt("Delegate", prompt_id="first")
    shell(agent.folder, "echo 1 > a")
    agent.log.tool("Agent", {"prompt": "Help"}, {"agentId": "a1"})
    subagent = Subagent(agent)
    agent.log.reply("It is under way.")
    agent.flush()
    agent.stop(prompt_id="first")
    return subagent


def paths(rows):
    return sorted(row["path"] for row in rows)


def test_the_turn_lasts_until_the_report_is_answered(agent, subagent, run):
    assert "still at work" in run("rewind", code=1).err
    subagent.calls()
    assert "still at work" in run("rewind", code=1).err
    subagent.finishes()
    agent.prompt(REPORT, prompt_id="second")
    agent.log.reply("All done.")
    agent.flush()
    assert "still at work" in run("rewind", code=1).err
    agent.stop(prompt_id="second")
    shell(agent.folder, "echo by hand > mine")
    assert len(run("show").json["turns"]) == 1
    assert paths(run("rewind").json["changes"]) == ["a", "notes"]


def test_with_no_report_the_turn_counts_as_cut_short(agent, subagent, run):
    run("show")  # from here on, only the subagent's file grows
    subagent.calls()
    subagent.finishes()
    assert paths(run("rewind", code=1).json["conflicts"]) == ["a", "notes"]
    agent.turn("A question")
    assert len(run("show").json["turns"]) == 2
    assert paths(run("rewind", code=1).json["conflicts"]) == ["a", "notes"]


def test_one_that_was_stopped_before_it_ran_a_tool_leaves_the_turn_whole(agent, subagent, run):
    subagent.is_stopped()
    shell(agent.folder, "echo by hand > mine")
    assert paths(run("rewind").json["changes"]) == ["a"]
