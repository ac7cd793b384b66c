"""The example agent finishes its task wherever it is killed, and repeats no effect."""

import inspect
import itertools
import os
import signal
import subprocess
import sys

import pytest

import agent_sidecar_protocol as wire
from agent_sidecar_protocol.client import Sidecar
from examples import agent

LINE = "a.txt: 3, b.txt: 1\n"
SHARES = 4


class Killed(BaseException):
    pass


def folder_in(parent):
    folder = parent / "words"
    folder.mkdir(parents=True)
    (folder / "a.txt").write_text("one two three")
    (folder / "b.txt").write_text("four")
    return folder


def test_at_most_twenty_lines_concern_the_sidecar():
    bodies = [inspect.getsource(one).splitlines()[1:] for one in (agent.work, agent.main)]
    assert len(["the import", *itertools.chain(*bodies)]) <= 20


def test_a_process_that_is_killed_in_a_tool_finishes_when_it_is_run_again(tmp_path):
    folder = folder_in(tmp_path)
    env = {**os.environ, "AGENT_SIDECAR_DATA_DIR": str(tmp_path / "data")}
    dying = (
        "import os, sys; from pathlib import Path; from examples import agent\n"
        "def tool(folder, line): agent.append_to_report(folder, line); os.kill(os.getpid(), 9)\n"
        "agent.TOOLS['append_to_report'] = tool; agent.main(Path(sys.argv[1]), ['Count.'])"
    )

    def run(*arguments):  # its sidecar shares its stderr, so this returns when both have ended
        command = [sys.executable, *arguments, folder]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    assert run("-c", dying).returncode == -signal.SIGKILL
    again = run(agent.__file__)
    assert again.stdout.splitlines() == [
        "That may have taken effect, so I will look.",
        f"I counted {LINE.strip()}.",
        "The report is up to date. Done.",
    ], again.stderr
    assert (folder / "report.md").read_text() == LINE


def run_until(monkeypatch, folder, prompts, moment=None):
    """Run the agent. At the given moment its sidecar is killed, and it can do nothing more.

    There is a moment after each write, and one after each tool's effect. Returns their number.
    """
    passed = 0

    def maybe_die(sidecar):
        nonlocal passed
        passed += 1
        if passed == moment:
            os.kill(sidecar.pid, signal.SIGKILL)
            raise Killed

    class Mortal(Sidecar):
        def call(self, call):
            if moment and passed >= moment:
                raise Killed
            if isinstance(call, wire.AppendEvents) and call.events[0].type == "tool_result":
                maybe_die(self)
            result = super().call(call)
            if call.writes:
                maybe_die(self)
            return result

    monkeypatch.setattr(agent, "Sidecar", lambda: Mortal(data_dir=folder.parent / "data"))
    try:
        agent.main(folder, prompts)
    except Killed:
        return None
    return passed


@pytest.mark.parametrize("share", range(SHARES))
def test_killed_at_every_call_it_recovers_and_can_be_rewound(share, tmp_path, monkeypatch, spawn):
    moments = run_until(monkeypatch, folder_in(tmp_path / "whole"), ["Count."])
    assert moments > 30
    for moment in range(share + 1, moments + 1, SHARES):
        folder = folder_in(tmp_path / str(moment))
        assert run_until(monkeypatch, folder, ["Count."], moment) is None
        watcher = spawn(folder.parent / "data").initialize()
        session = watcher.open("agent-words")
        was_prompted = bool(session.turn_ids())
        run_until(monkeypatch, folder, [] if was_prompted else ["Count."])

        assert (folder / "report.md").read_text() == LINE, moment
        assert watcher.call("restore/list") == [], moment
        assert session.call("restore/plan")["undelivered"] == [], moment
        last = session.call("session/messages", format="openai-chat")["messages"][-1]
        assert last["content"].endswith("Done."), moment

        [turn] = session.turn_ids()
        session.call("session/rewind", turnId=turn, at="start", force=True)
        assert sorted(path.name for path in folder.iterdir()) == ["a.txt", "b.txt"], moment
        watcher.kill()
