"""A real agent finds an earlier session through the server that `enable --mcp` registered."""

import json
import sysconfig
from pathlib import Path

import pytest

from tests.agents.mock_model import RECALLED

pytestmark = pytest.mark.timeout(1200)


@pytest.mark.parametrize("agent", ["claude-code", "codex"], indirect=True)
def test_an_agent_finds_an_earlier_session(agent):
    program, tool = agent.program, agent.program.tool

    def types(*words):
        command = Path(sysconfig.get_path("scripts"), "agent-sidecar")
        return json.loads(agent.beside(command, *words))

    agent.turn(f"Keep the {RECALLED} in the cellar [steps: ]")
    types("import")
    [earlier] = types("list")["sessions"]
    types("enable", tool, "--mcp")

    # Otherwise Claude offers an MCP tool only once the model has searched for it.
    agent.program = program._replace(
        environment=program.environment | {"ENABLE_TOOL_SEARCH": "false"}
    )
    allowed = ["mcp__sidecar"] if tool == "claude-code" else []
    agent.run(*program.arguments, *allowed, *program.prompt_flag, "Where is it? [steps: recall]")
    assert agent.answers()[-2].tool.endswith("history_search")
    given = agent.last_request()
    assert f"Session {earlier['session']}" in given
    assert f"message: Keep the {RECALLED} in the cellar" in given

    types("disable", tool)
    assert "sidecar" not in agent.run("mcp", "list")
