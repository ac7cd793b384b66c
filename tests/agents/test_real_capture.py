"""A person enables capture, works in a real agent, and takes a turn back."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.agents.mock_model import EDITED, FILE, UNTRACKED
from tests.harness.importing import at_home, imported, prompts
from tests.harness.project import git, read_files, read_tree, write_files

pytestmark = pytest.mark.timeout(1200)

PROMPTS = [
    "Start the notes [steps: write]",
    "Tidy up [steps: read edit wreck]",
    "Go on [steps: ]",
    "And on [steps: ]",
]
SIX = ["claude-code", "codex", "gemini", "opencode", "pi", "copilot"]
OWN_HOOK = b'"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}'
OWN_SETTINGS = {
    "claude-code": {".claude/settings.json": b"\xef\xbb\xbf{\r\n\t%s\r\n}" % OWN_HOOK},
    "codex": {".codex/hooks.json": b"{ %s }\n" % OWN_HOOK},
}
TRUST = {"codex": "--trust", "pi": "--approve"}

_LIST_HOOKS = """
import json, subprocess, sys
server = subprocess.Popen([sys.argv[1], "app-server"], stdin=-1, stdout=-1, text=True)
calls = {"initialize": {"clientInfo": {"name": "test", "version": "0"}}, "hooks/list": {}}
for method, params in calls.items():
    call = {"id": method, "method": method, "params": params}
    print(json.dumps(call), file=server.stdin, flush=True)
    answer = next(one for one in map(json.loads, server.stdout) if one.get("id") == method)
print(json.dumps(answer["result"]["data"][0]))
server.kill()
"""


class Person:
    """Types commands outside the agent's sandbox. Both paths need quoting, and PATH has neither."""

    def __init__(self, agent):
        self.agent, odd = agent, agent.home.parent / "it's $HOME é"
        self.program, self.data_dir = odd / "agent-sidecar", odd / "data"
        odd.mkdir()
        self.program.symlink_to(Path(sysconfig.get_path("scripts"), "agent-sidecar"))

    def types(self, *words):
        command = [self.program, *words, "--data-dir", self.data_dir]
        done = subprocess.run(
            command, cwd=self.agent.project, env=at_home(self.agent.home), capture_output=True
        )
        assert done.returncode == 0, done.stderr
        assert b"Warning" not in done.stderr
        return json.loads(done.stdout)

    def enables(self, *options):
        """Gives the file that was changed."""
        tool = self.agent.program.tool
        [done] = self.types("enable", tool, *options)["tools"]
        left = [problem["kind"] for problem in done["problems"]]
        assert left == (["missingApproval"] if tool == "codex" else [])
        if left:
            self._approves()
        assert self.status()[0]["problems"] == []
        return Path(done["changes"][0]["path"])

    def status(self):
        shown = self.types("status")
        [own] = (one for one in shown["tools"] if one["tool"] == self.agent.program.tool)
        return own, shown["latest"]

    def _approves(self):
        """What Codex writes when its user trusts the folder and then the hooks."""
        agent, config = self.agent, self.agent.home / ".codex/config.toml"
        text = agent.program.settings[".codex/config.toml"]
        config.write_text(text := f'{text}[projects."{agent.project}"]\ntrust_level = "trusted"\n')
        listed = json.loads(agent.beside(sys.executable, "-c", _LIST_HOOKS, agent._executable))
        assert listed["warnings"] == listed["errors"] == []
        for hook in listed["hooks"]:
            text += f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
        config.write_text(text)


def times_told(agent):
    """The notice stays in the conversation, so a second one would add to this."""
    return agent.last_request().count("[agent-sidecar] The user took back")


@pytest.mark.parametrize("agent", SIX, indirect=True)
def test_a_real_turn_is_captured_and_taken_back(agent, spawn, tmp_path):
    person, project, tool = Person(agent), agent.project, agent.program.tool
    write_files(project, {"mine.txt": b"mine\r\n", UNTRACKED: b"\0\xff my only copy"})
    git(project, "add", "mine.txt")
    write_files(agent.home, OWN_SETTINGS.get(tool, {}))
    settings, objects = read_files(agent.home), read_files(project / ".git/objects")
    changed = person.enables()

    agent.turn(PROMPTS[0])
    write_files(project, {"mine.txt": b"edited between the turns\r\n"})
    before = read_tree(project)
    agent.turn(PROMPTS[1])
    after = read_tree(project)
    assert after.keys() == {"mine.txt", FILE, "litter.txt"}
    assert after[FILE][1] == EDITED.encode()

    own, latest = person.status()
    assert (own["enabled"], own["lastFailure"]) == (True, None)
    assert own["lastCapture"]
    assert (latest["tool"], latest["turn"]) == (tool, 2)
    assert (latest["canRewind"], latest["remark"]) == (True, None)

    person.types("rewind")
    assert read_tree(project) == before
    person.types("rewind")
    assert read_tree(project) == {name: before[name] for name in ("mine.txt", UNTRACKED)}
    person.types("rewind", "--undo")
    assert read_tree(project) == before

    assert times_told(agent) == 0
    agent.turn(PROMPTS[2])
    assert times_told(agent) == 1
    assert f"'{UNTRACKED}'" in agent.last_request()
    agent.turn(PROMPTS[3])
    assert times_told(agent) == 1
    person.types("rewind", "--undo")
    assert read_tree(project) == after

    person.types("show")  # reads the last turn, for which the sandbox did not stay
    sidecar, fresh = (
        spawn(folder, env=at_home(agent.home)).initialize()
        for folder in (person.data_dir, tmp_path / "fresh")
    )
    fresh.call("session/import")
    assert sidecar.listed(hideEmpty=True) == fresh.listed(hideEmpty=True) == [latest["session"]]
    captured = sidecar.open(latest["session"], create=False)
    assert [prompt.strip('"') for prompt in prompts(captured)] == PROMPTS  # opencode adds quotes
    times = {"createdAt": None, "updatedAt": None}  # these are the first hook's and the last undo's
    plain = fresh.open(latest["session"], create=False)
    assert imported(captured) | times == imported(plain) | times
    edges = [(one["turnId"], one["at"]) for one in captured.call("checkpoint/list")]
    assert edges == [(turn, at) for turn in captured.turn_ids() for at in ("start", "end")]

    person.types("disable")
    given_back = changed.read_bytes() if changed.exists() else None
    assert given_back == settings.get(changed.relative_to(agent.home).as_posix())
    assert not (agent.home / ".agent-sidecar").exists()
    assert read_files(project / ".git/objects") == objects


@pytest.mark.parametrize("agent", SIX, indirect=True)
def test_a_projects_hooks_capture_once_and_outlive_the_program(agent):
    person, program = Person(agent), agent.program
    arguments = [*program.arguments, *filter(None, [TRUST.get(program.tool)])]
    trusting = {**program.environment, "COPILOT_ALLOW_ALL": "true"}
    agent.program = program._replace(arguments=arguments, environment=trusting)
    person.enables("--project")
    if program.tool == "copilot":  # it runs these as well
        person.types("enable", "claude-code", "--project")
    agent.turn(PROMPTS[0])
    [session] = person.types("list")["sessions"]
    assert (session["host"], person.status()[1]["turn"]) == (program.tool, 1)

    person.enables()
    agent.turn(PROMPTS[2])
    own, latest = person.status()
    assert (len(own["files"]), own["lastFailure"], latest["turn"]) == (2, None, 2)

    installed = person.program.readlink()
    person.program.unlink()
    agent.turn("Reword them [steps: read edit]")
    assert (agent.project / FILE).read_text() == EDITED
    person.program = installed
    assert {problem["kind"] for problem in person.status()[0]["problems"]} == {"missingProgram"}
