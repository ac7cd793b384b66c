"""A real agent finds an earlier session through the server that `enable --mcp` registered."""

import json
import sysconfig
from pathlib import Path

import pytest

from tests.agents.mock_model import RECALLED

pytestmark = pytest.mark.timeout(1200)

OPTIONS = {
    "claude-code": ["mcp__sidecar"],  # one more for --allowedTools
    "codex": ["-c", "mcp_optional_startup_grace_ms=0"],  # wait for the server, however slow
}
FOR_CLAUDE = {
    "ENABLE_TOOL_SEARCH": "false",  # or it offers an MCP tool only after a search for it
    "MCP_CONNECTION_NONBLOCKING": "false",  # with the next two: wait for the server, however slow
    "MCP_CONNECT_TIMEOUT_MS": "60000",
    "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "60000",
}


# With its older models, Codex hides MCP tools behind a search that the mock model cannot make.
@pytest.mark.parametrize("agent", ["claude-code", "codex-scripting"], indirect=True)
def test_an_agent_finds_an_earlier_session(agent):
    program, tool = agent.program, agent.program.tool

    def types(*words):
        command = Path(sysconfig.get_path("scripts"), "agent-sidecar")
        return json.loads(agent.beside(command, *words))

    agent.turn(f"Keep the {RECALLED} in the cellar [steps: ]")
    types("import")
    [earlier] = types("list")["sessions"]
    types("enable", tool, "--mcp")

    agent.program = program._replace(environment=program.environment | FOR_CLAUDE)
    agent.run(
        *program.arguments, *OPTIONS[tool], *program.prompt_flag, "Where is it? [steps: recall]"
    )
    assert "history_search" in str(agent.answers()[-2])
    given = agent.last_request()
    assert f"Session {earlier['session']}" in given
    assert f"message: Keep the {RECALLED} in the cellar" in given

    types("disable", tool)
    assert "sidecar" not in agent.run("mcp", "list")
