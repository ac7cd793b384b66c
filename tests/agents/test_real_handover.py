"""Each real agent goes on with another's session, by the very command that `resume` prints."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.agents.programs import PROGRAMS
from tests.harness.events import call, message, typed
from tests.harness.importing import at_home, prompts, tokens
from tests.harness.project import write_files

pytestmark = pytest.mark.timeout(1200)

EARLIER = ["Start the notes [steps: write shell]", "Break something [steps: fail]"]
PROMPT = "Go on [steps: read]"
# The turns that make people change agents: one cut off in mid-call, and one never answered.
UNFINISHED = [
    message("user", "/usr is next"),
    typed("reasoning", {"content": "Foreign", "provider": "anthropic", "signature": "Foreign"}),
    message("assistant", " "),
    call("call_1|fc.1", name="odd.tool", arguments={"path": "never-read"}),
    message("user", "Are you there?"),
]
ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def source_of(request, tmp_path_factory):
    """Gives an agent of another kind, which has had the earlier turns."""
    made = {}

    def source_of(agent):
        from tests.agents.agent import Agent
        from tests.agents.installing import installed

        name = "codex" if agent.program.tool == "claude-code" else "claude-code"
        if name not in made:
            executable = installed(PROGRAMS[name], newest=request.config.getoption("--newest"))
            made[name] = Agent(PROGRAMS[name], executable, tmp_path_factory.mktemp("source") / name)
            for prompt in EARLIER:
                made[name].turn(prompt)
        return made[name]

    return source_of


def inside(agent, *command):
    """In the agent's sandbox, with tmux and the agent itself on the PATH, and no model."""
    from tests.agents.installing import CACHE

    tmux = Path(shutil.which("tmux") or CACHE.parent / "tmux/bin/tmux")
    programs = agent.home / "bin"
    if not programs.exists():
        programs.mkdir()
        (programs / agent.program.tool.removesuffix("-code")).symlink_to(agent._executable)
    path = f"{programs}:{agent._environment()['PATH']}:{tmux.parent}"
    environment = {"PATH": path, "PYTHONPATH": str(ROOT), "TERM": "xterm-256color"}
    return agent.inside(
        *command, readable=(ROOT / "tests", tmux.parents[1]), environment=environment
    )


def answer_first_questions(agent):
    """What a person has long since told the agent, such as that the folder is theirs."""
    project = str(agent.project)
    if agent.program.tool == "codex":
        with (agent.home / ".codex/config.toml").open("a") as file:
            file.write(f'[projects."{project}"]\ntrust_level = "trusted"\n')
            file.write('[notice.model_migrations]\n"gpt-5.5" = "gpt-6-sol"\n')
    settings = {
        ".claude.json": {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["dummy"]},
            "projects": {project: {"hasTrustDialogAccepted": True}},
        },
        ".claude/settings.json": {"permissions": {"defaultMode": "default"}},
        ".copilot/config.json": {"trustedFolders": [project]},
        ".pi/agent/settings.json": {"defaultProvider": "mock", "defaultModel": "scripted"},
    }
    write_files(agent.home, {name: json.dumps(one).encode() for name, one in settings.items()})


def test_a_session_of_another_agent_goes_on(agent, source_of, spawn):
    source, data, tool = source_of(agent), agent.home / "data", agent.program.tool
    first = spawn(data, env=at_home(source.home)).initialize()
    [source_id] = first.call("session/import")["sessions"]
    first.open(source_id).call("event/append", events=UNFINISHED)
    assert first.stop() == 0
    answer_first_questions(agent)
    (agent.project / "notes.txt").write_text("as the first agent left it\n")

    resume = ["resume", source_id, "--in", tool, "--data-dir", data]
    printed = json.loads(inside(agent, sys.executable, "-m", "agent_sidecar", *resume))
    typing = [agent._log, "Done with fail", PROMPT, "Done with read"]
    inside(agent, sys.executable, "-m", "tests.agents.checking_model", *typing, *printed["command"])

    request = json.loads(agent.last_request())
    rest = json.dumps(request.get("messages") or request.get("input") or request["contents"])
    assert "Foreign" not in rest
    answers = source.answers()
    history = [EARLIER[0], answers[0].text, f'"{answers[0].tool}"', answers[1].text]
    history += ["printed by the shell", answers[2].text, EARLIER[1], "exit 3", answers[-1].text]
    for said in [*history, "/usr is next", "never-read", "Are you there?", PROMPT]:
        assert said in rest
        rest = rest.partition(said)[2]

    sidecar = spawn(data, env=at_home(agent.home)).initialize()
    assert sidecar.call("session/import")["warnings"] == []
    family = sidecar.call("session/tree", session=source_id)["sessions"]
    assert [one["session"] for one in family] == [source_id, f"{printed['session']}.{tool}".lower()]
    assert len(sidecar.listed(hideEmpty=True)) == 2
    new = sidecar.open(family[1]["session"], create=False)
    assert prompts(new) == [*EARLIER, "/usr is next", "Are you there?", PROMPT]
    assert len(new.turn_ids()) == 1
    assert new.call("fileEdit/list") == []
    assert tokens(new) == {
        (agent.program.model, "inputTokens"): sum(one.input_tokens for one in agent.answers()),
        (agent.program.model, "outputTokens"): sum(one.output_tokens for one in agent.answers()),
    }
