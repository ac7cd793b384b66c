"""Each real agent behind the ACP proxy, with an editor on the protocol's own package."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.agents.mock_model import EDITED, FILE, UNTRACKED
from tests.agents.test_real_capture import Person
from tests.harness.importing import at_home, payloads, prompts
from tests.harness.project import read_files

pytestmark = pytest.mark.timeout(1200)

EDITOR = Path(__file__).parents[1] / "acp" / "editor.py"
PROMPTS = ["Start the notes [steps: write]", "Tidy up [steps: read edit wreck]"]
ADAPTERS = {
    # Its package, its version, and the variable that tells it where the agent is.
    "claude-code": ("@agentclientprotocol/claude-agent-acp", "0.101.0", "CLAUDE_CODE_EXECUTABLE"),
    "codex": ("@agentclientprotocol/codex-acp", "2.13.0", "CODEX_PATH"),
    "pi": ("pi-acp", "0.0.34", "PI_ACP_PI_COMMAND"),
}
FLAGS = {"copilot": "--acp", "gemini": "--acp", "opencode": "acp"}
SETTINGS = {
    # The adapter's own mode has a check that the mock cannot answer.
    "claude-code": (".claude/settings.json", {"permissions": {"defaultMode": "default"}}),
    "pi": (".pi/agent/settings.json", {"defaultProvider": "mock", "defaultModel": "scripted"}),
}


@pytest.fixture
def acp_command(agent, request):
    from tests.agents.installing import installed  # it needs Linux

    program, newest = agent.program, request.config.getoption("--newest")
    executable = installed(program, newest=newest)
    if program.tool in SETTINGS:
        name, settings = SETTINGS[program.tool]
        (agent.home / name).parent.mkdir(parents=True, exist_ok=True)
        (agent.home / name).write_text(json.dumps(settings))
    if program.tool in FLAGS:
        return [executable, FLAGS[program.tool]]
    package, version, variable = ADAPTERS[program.tool]
    name = package.rpartition("/")[2]
    adapter = program._replace(
        tool=name, package=package, version=version, executable=f".bin/{name}"
    )
    # Codex's own sandbox cannot start inside ours.
    variables = [f"{variable}={executable}", "INITIAL_AGENT_MODE=agent-full-access"]
    return ["env", *variables, installed(adapter, newest=newest)]


@pytest.mark.parametrize("has_hooks", [False, True], ids=["alone", "hooks"])
def test_a_real_agent_behind_the_proxy_is_one_session(agent, acp_command, has_hooks, spawn):
    person = Person(agent)
    data_dir, tool = person.data_dir, agent.program.tool
    editor = shutil.copy(EDITOR, agent.home)

    def ours(name, *arguments):
        return [sys.executable, "-m", "agent_sidecar", name, "--data-dir", data_dir, *arguments]

    def talk(**steps):
        proxy = ours("acp", "--", *acp_command)
        seen = json.loads(agent.beside(sys.executable, editor, json.dumps(steps), *proxy))
        assert seen["stops"] == ["end_turn"]
        return seen["session"]

    def check():
        assert sidecar.listed(hideEmpty=True) == [f"{own_id.lower()}.{tool}"]
        assert prompts(session) == PROMPTS and len(session.turn_ids()) == 2
        said = "".join(one["content"] for one in payloads(session, "message"))
        answers = {one.text for one in agent.answers()}  # Claude also asks for suggestions
        assert [said.count(answer) for answer in answers] == [1] * 6
        assert [one["status"] for one in payloads(session, "tool_result")] == ["ok"] * 4
        assert [one["at"] for one in session.call("checkpoint/list")] == ["start", "end"] * 2

    if has_hooks:
        person.enables()
    own_id = talk(prompts=PROMPTS[:1])
    (agent.project / UNTRACKED).write_bytes(b"the user's own\0")
    before = read_files(agent.project)
    talk(prompts=PROMPTS[1:], load=own_id)
    assert (agent.project / FILE).read_text() == EDITED
    assert not (agent.project / UNTRACKED).exists()

    sidecar = spawn(data_dir, env=at_home(agent.home)).initialize()
    session = sidecar.open(f"{own_id.lower()}.{tool}", create=False)
    check()
    health, _ = person.status()
    assert (bool(health["lastCapture"]), health["lastFailure"]) == (has_hooks, None)
    assert sidecar.call("session/import")["warnings"] == []
    check()
    assert not any(turn.startswith("prompt-") for turn in session.turn_ids())
    agent.beside(*ours("rewind"))
    assert read_files(agent.project) == before
