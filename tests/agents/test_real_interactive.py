"""A person works in the interactive Claude Code and Codex, and things go wrong."""

import itertools
import sys

import pytest

from tests.agents.inside import REFUSAL, SUBAGENTS_STEPS
from tests.agents.programs import PROGRAMS
from tests.harness import query
from tests.harness.importing import at_home, imported, prompts
from tests.harness.project import write_files

pytestmark = pytest.mark.timeout(1200)

BOTH = ["claude-code", "codex"]
WHOLE, CUT_SHORT = ("start", "end"), ("start",)

_HOLD_LOCKS = """
import sqlite3, sys
held = [sqlite3.connect(path, timeout=60).execute("BEGIN IMMEDIATE") for path in sys.argv[1:]]
input("locked")
"""


@pytest.fixture
def open_desk(request, tmp_path):
    if not request.config.getoption("--real"):
        pytest.skip("installing and running the real agents takes --real")
    from tests.agents.desk import Desk  # it needs Linux

    def open_desk(tools, **options):
        programs, newest = [PROGRAMS[tool] for tool in tools], request.config.getoption("--newest")
        desk = Desk(programs, tmp_path / "agent", newest=newest, **options)
        request.addfinalizer(desk.close)
        return desk

    return open_desk


def teach_wrecking(desk, step, **options):
    """The step deletes an untracked file that the person has just made, and leaves litter."""
    write_files(desk.project, {f"{step}.bin": b"\0\xff my only copy\r\n"})
    desk.teach(step, f"rm {step}.bin; echo litter > {step}.txt", **options)


def files_of(*steps):
    return {f"{step}.{end}" for step in steps for end in ("bin", "txt")}


def paths(rows):
    return {row["path"] for row in rows}


def await_stop(desk, session="last"):
    def has_stopped():
        return not desk.types("rewind", session, "@1", "--dry-run", "--force").get("busy")

    desk.wait_until(has_stopped, "the turn is over")


class Scenario:
    """One agent's work, and the turns that its present session must have by now."""

    def __init__(self, desk, tool, spawn, top):
        self.desk, self.tool, self._spawn = desk, tool, spawn
        self._fresh_folders = (top / f"fresh{number}" for number in itertools.count())
        self.prompts, self.turns = [], []
        self.terminal = desk.start(tool)

    def begin(self, *steps, holds=False):
        """Gives the tree that the turn finds."""
        teach_wrecking(self.desk, steps[0], holds=holds)
        found = self.desk.tree()
        self.submit(f"Please [steps: {' '.join(steps)}]")
        if holds:
            self.desk.await_hold(steps[0])
        return found

    def submit(self, prompt):
        self.prompts.append(prompt)
        self.terminal.submit(prompt)

    def queue(self, prompt):
        self.submit(prompt)
        if self.tool == "codex":
            self.terminal.await_text("submitted after")
        else:  # its screen shows it as queued while its hook still runs
            logs = list(self.desk.home.glob(".claude/projects/*/*.jsonl"))
            self.desk.wait_until(
                lambda: any(prompt in log.read_text() for log in logs), "it queues"
            )

    def finish(self, *steps):
        self.terminal.await_text(f"Done with {' and '.join(steps)}")
        await_stop(self.desk)

    def take_back(self, found, steps, edges):
        """The last turn is rewound, and stays so."""
        self.turns.append((edges, files_of(*steps)))
        self.compare()
        if edges == CUT_SHORT:
            conflicts = self.desk.is_refused("rewind")[0]["conflicts"]
            assert paths(conflicts) == files_of(*steps)
        done = self.desk.types("rewind", *["--force"] * (edges == CUT_SHORT))
        assert (paths(done["changes"]), self.desk.tree()) == (files_of(*steps), found)

    def take_back_both(self, found, first, between, second):
        self.turns.append((WHOLE, files_of(first)))
        self.take_back(between, [second], WHOLE)
        self.desk.types("rewind")
        assert self.desk.tree() == found

    def compare(self):
        """The agent may still be writing notes of its own, so both are read until they agree."""
        session = self.desk.types("status")["latest"]["session"]
        ours, fresh = (
            self._spawn(folder, env=at_home(self.desk.home)).initialize()
            for folder in (self.desk.data_dir, next(self._fresh_folders))
        )
        is_still = False
        while not is_still:
            sizes = self._transcript_sizes()
            fresh.call("session/import")
            self.desk.types("show")
            is_still = sizes == self._transcript_sizes()
        captured, plain = (one.open(session, create=False) for one in (ours, fresh))
        said = zip(prompts(captured, raw=True), self.prompts, strict=True)
        assert [whole[: len(start)] for whole, start in said] == self.prompts
        times = {"createdAt": None, "updatedAt": None}  # hooks and rewinds set these
        assert imported(captured) | times == imported(plain) | times
        assert set(ours.listed(hideEmpty=True)) == set(fresh.listed(hideEmpty=True))
        taken = [(one["turnId"], one["at"]) for one in captured.call("checkpoint/list")]
        turns = list(zip(plain.turn_ids(), self.turns, strict=True))
        assert taken == [(turn, at) for turn, (edges, _) in turns for at in edges]
        for turn, (edges, files) in turns:
            if edges == WHOLE:
                diff = captured.call("diff/get", turnId=turn)
                assert paths(diff["files"]) == files
        ours.kill(), fresh.kill()

    def _transcript_sizes(self):
        return {path: path.stat().st_size for path in self.desk.home.rglob("*.jsonl")}


def a_plain_turn(scenario):
    """The last reply and the turn's end reach the store with no command of ours."""
    desk, found = scenario.desk, scenario.begin("plain")
    scenario.terminal.await_text("Done with plain")
    [database] = desk.data_dir.glob("agentSessionData/*/session.db")
    replies = "SELECT 1 FROM events WHERE role = 'assistant'"
    desk.wait_until(lambda: len(query(database, replies)) == 2, "the last reply is stored")
    scenario.take_back(found, ["plain"], WHOLE)


def esc_during_a_tool(scenario):
    found = scenario.begin("slow", holds=True)
    assert "still at work" in scenario.desk.is_refused("rewind")[1]
    scenario.terminal.press("Escape")
    scenario.terminal.await_text("[Ii]nterrupted")
    await_stop(scenario.desk)
    scenario.take_back(found, ["slow"], WHOLE if scenario.tool == "codex" else CUT_SHORT)
    scenario.desk.release("slow")


def a_prompt_in_mid_turn(scenario):
    """Claude takes it into the turn. In Codex's transcript it begins one."""
    desk = scenario.desk
    teach_wrecking(desk, "second")
    found = scenario.begin("first", holds=True)
    between = desk.tree()
    scenario.queue("And also [steps: second]")
    desk.release("first")
    scenario.finish("second")
    if scenario.tool == "claude-code":
        scenario.take_back(found, ["first", "second"], WHOLE)
    else:
        scenario.take_back_both(found, "first", between, "second")


def prompts_queued_behind_a_reply(scenario):
    """Each begins a turn, for which Claude runs no prompt hook."""
    desk = scenario.desk
    for step in ("third", "fourth"):
        teach_wrecking(desk, step)
    found = desk.tree()
    scenario.submit("Take your time [steps: think]")
    desk.await_hold("think")
    scenario.queue("Next [steps: third think]")
    desk.release("think")
    desk.await_hold("think")
    between = desk.tree()
    assert "still at work" in desk.is_refused("rewind")[1]
    scenario.queue("Last [steps: fourth]")
    desk.release("think")
    scenario.finish("fourth")
    scenario.turns.append((WHOLE, set()))
    scenario.take_back_both(found, "third", between, "fourth")


def a_model_error(scenario):
    found = scenario.begin("doomed", "error")
    scenario.terminal.await_text(REFUSAL)
    await_stop(scenario.desk)
    scenario.take_back(found, ["doomed"], CUT_SHORT if scenario.tool == "codex" else WHOLE)


def a_compaction(scenario):
    scenario.terminal.submit("/compact")
    scenario.terminal.await_text("[Cc]ompacted")
    scenario.compare()
    found = scenario.begin("compact")
    scenario.finish("compact")
    scenario.take_back(found, ["compact"], WHOLE)


def a_slash_command(scenario):
    """The agent makes a prompt of it."""
    teach_wrecking(scenario.desk, "slash")
    found = scenario.desk.tree()
    if scenario.tool == "codex":
        scenario.terminal.submit("/init")
        scenario.prompts.append("Generate a file named AGENTS.md")
    else:
        scenario.submit("/tidy up")
    scenario.finish("slash")
    scenario.take_back(found, ["slash"], WHOLE)


def a_background_subagent(scenario):
    """It changes files after its turn's stop hook, and its report wakes the agent."""
    desk = scenario.desk
    teach_wrecking(desk, "late")
    desk.teach(SUBAGENTS_STEPS[0], "true", holds=True)
    found = scenario.begin("early", "delegate")
    desk.await_hold(SUBAGENTS_STEPS[0])
    scenario.terminal.await_text("Waiting for 1 background agent")
    assert "still at work" in desk.is_refused("rewind")[1]
    desk.release(SUBAGENTS_STEPS[0])
    scenario.terminal.await_text(r'(?s)Agent "Assist" finished.*Done with')
    await_stop(desk)
    scenario.take_back(found, ["early", "late"], WHOLE)


def a_clear(scenario):
    before = scenario.desk.types("status")["latest"]["session"]
    scenario.terminal.submit("/clear")
    scenario.terminal.await_no_text("Done with")
    scenario.prompts, scenario.turns = [], []
    found = scenario.begin("anew")
    scenario.finish("anew")
    assert scenario.desk.types("status")["latest"]["session"] != before
    scenario.take_back(found, ["anew"], WHOLE)


def a_kill(scenario):
    found = scenario.begin("last", holds=True)
    assert "still at work" in scenario.desk.is_refused("rewind")[1]
    scenario.terminal.kill()
    scenario.take_back(found, ["last"], CUT_SHORT)


@pytest.mark.parametrize("tool", BOTH)
def test_a_long_interactive_session(open_desk, spawn, tmp_path, tool):
    desk = open_desk([tool])
    write_files(desk.home, {".claude/commands/tidy.md": b"Tidy $ARGUMENTS [steps: slash]"})
    scenario = Scenario(desk, tool, spawn, tmp_path)
    a_plain_turn(scenario)
    esc_during_a_tool(scenario)
    a_prompt_in_mid_turn(scenario)
    prompts_queued_behind_a_reply(scenario)
    a_model_error(scenario)
    a_slash_command(scenario)
    a_compaction(scenario)
    if tool == "claude-code":
        a_background_subagent(scenario)
    a_clear(scenario)
    a_kill(scenario)
    assert [one["lastFailure"] for one in desk.types("status")["tools"]] == [None] * 6


def test_two_agents_share_a_folder_a_full_disk_and_a_locked_store(open_desk):
    desk = open_desk(BOTH, disk_bytes=64 * 2**20)
    terminals = [desk.start(tool) for tool in BOTH]
    sessions = two_at_once(desk, *terminals)

    ballast = desk.data_dir.parent / "ballast"
    assert "No space left" in desk.attempt("cp", "/dev/zero", ballast)[2]
    both_finish(desk, "full", "Free some space")
    desk.run("rm", ballast)

    files = [desk.data_dir / "agentSessionData" / one / "session.db" for one in sessions]
    desk.tmux("new", "-d", "-s", "lock", sys.executable, "-c", _HOLD_LOCKS, *files)
    desk.wait_until(lambda: "locked" in desk.tmux("capture-pane", "-t", "lock", "-p"), "it locks")
    both_finish(desk, "locked", "Another process held the store")
    desk.tmux("kill-session", "-t", "lock")

    for terminal, session, step in zip(terminals, sessions, ["one", "other"], strict=True):
        teach_wrecking(desk, step)
        found = desk.tree()
        terminal.submit(f"Please [steps: {step}]")
        terminal.await_text(f"Done with {step}")
        await_stop(desk, session)
        desk.types("rewind", session)
        assert desk.tree() == found
        assert "turn @3 went without a checkpoint" in desk.is_refused("rewind", session)[1]


def two_at_once(desk, claude, codex):
    """Codex's whole turn lies within Claude's. Gives their sessions."""
    teach_wrecking(desk, "outer", holds=True)
    teach_wrecking(desk, "inner")
    found = desk.tree()
    claude.submit("Please [steps: outer]")
    desk.await_hold("outer")
    before_codex = desk.tree()
    codex.submit("Please [steps: inner]")
    codex.await_text("Done with inner")
    by_tool = {one["host"]: one["session"] for one in desk.types("list")["sessions"]}
    claudes, codexes = (by_tool[tool] for tool in BOTH)
    await_stop(desk, codexes)
    desk.release("outer")
    claude.await_text("Done with outer")
    await_stop(desk, claudes)

    conflicts = desk.is_refused("rewind", claudes)[0]["conflicts"]
    assert paths(conflicts) == files_of("inner")
    assert {(one["reason"], one["session"]) for one in conflicts} == {("otherSession", codexes)}
    assert paths(desk.is_refused("rewind", codexes)[0]["conflicts"]) == files_of("inner")
    desk.types("rewind", codexes, "--force")
    assert desk.tree() == before_codex
    desk.types("rewind", claudes, "--force")
    assert desk.tree() == found
    return claudes, codexes


def both_finish(desk, step, cure):
    desk.teach(step, f"echo ran >> {step}.txt")
    for terminal in desk.terminals:
        terminal.submit(f"Please [steps: {step}]")
    for terminal in desk.terminals:
        terminal.await_text(f"Done with {step}")
        terminal.await_no_text("esc to interrupt")
        assert not terminal.shows("(?i)hook.* (error|failed)")
    assert (desk.project / f"{step}.txt").read_text() == "ran\n" * 2
    failures = {one["tool"]: one["lastFailure"] for one in desk.types("status")["tools"]}
    assert [failures[tool]["cure"][: len(cure)] for tool in BOTH] == [cure] * 2
