"""The guides work as written. The one for VS Code is run by vscode-client/editor-test."""

import json
import re

import pytest

from tests.captured.conftest import Agent
from tests.harness import wait_until
from tests.manual.pages import Terminal, blocks


class EnabledAgent(Agent):
    """Stands in for Claude Code, and runs the hook that its settings name."""

    def command(self):
        settings = json.loads((self._top / "home/.claude/settings.json").read_bytes())
        return ["sh", "-c", settings["hooks"]["Stop"][0]["hooks"][0]["command"]]


@pytest.fixture
def terminal(tmp_path, monkeypatch):
    monkeypatch.delenv("AGENT_SIDECAR_DATA_DIR", raising=False)
    return Terminal(tmp_path.resolve() / "home")


def test_undo_for_your_agent(terminal):
    agent = EnabledAgent("claude-code", terminal.home / "demo", terminal.home.parent, None)
    for language, text in blocks("docs/guide-undo.md"):
        if language == ">":
            agent.turn(text, script=re.search("`(.*)`", text)[1])
            wait_until(lambda: not agent.readers(), "the transcript to be read")
        else:
            terminal.follow(text)
    assert (agent.folder / "todo.txt").exists()
    assert not (terminal.home / ".claude/settings.json").exists()


def test_write_a_host(terminal):
    for language, text in blocks("docs/guide-host.md"):
        if language == "python":
            name = named[1] if (named := re.match(r"# (\w+\.py)\n", text)) else "host.py"
            with (terminal.home / name).open("a", encoding="utf-8") as program:
                program.write(text)
        else:
            terminal.follow(text)
    assert (terminal.home / "sessions").is_dir()
