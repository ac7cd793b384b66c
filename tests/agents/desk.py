"""A person's desk: agents in terminals, and our commands beside them, all in one sandbox.

Our commands must run in there too, since they tell by its process id whether an agent is alive.
"""

import json
import re
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

from tests.agents import installing
from tests.agents.agent import Agent
from tests.harness.project import read_tree, write_files

_ROOT = Path(__file__).resolve().parents[2]
_TMUX = installing.CACHE / "tmux"
_PROGRAM = Path(sysconfig.get_path("scripts"), "agent-sidecar")
_PATIENCE_SECONDS = 120
_ARGUMENTS = {
    "claude-code": ["--permission-mode", "acceptEdits", "--allowedTools", "Bash"],
    "codex": ["--sandbox", "danger-full-access"],
}
_ONBOARDED = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["dummy"]}}
_QUESTIONS = {
    "claude-code": [("Yes, I trust this folder", "\u276f.*Yes, I trust")],
    "codex": [
        ("Trust this folder|Do you trust", None),
        ("Hooks need review", "\u203a.*Trust all"),
        ("Use existing model", "\u203a.*Use existing"),
    ],
}
"""What each asks at its first start, and the answer to move down to."""
_READY = {"claude-code": "accept edits", "codex": "Ask Codex|for shortcuts"}


class Desk:
    """With `disk_bytes`, the data directory has a disk of that size to itself."""

    def __init__(self, programs, top, *, newest, disk_bytes=None):
        _install_tmux()
        self._executables = {one.tool: installing.installed(one, newest=newest) for one in programs}
        together = programs[0]._replace(
            environment={key: to for one in programs for key, to in one.environment.items()},
            settings={name: text for one in programs for name, text in one.settings.items()},
        )
        agent = Agent(together, None, top)
        self.home, self.project = agent.home, agent.project
        self.data_dir, self._scripts, self.terminals = top / "disk" / "data", top / "scripts", []
        write_files(self.home, {".claude.json": json.dumps(_ONBOARDED).encode()})
        for folder in (self._scripts, self.data_dir.parent):
            folder.mkdir()
        mounts = ["--ro-bind", _ROOT / "tests", _ROOT / "tests"]
        if disk_bytes:
            mounts += ["--size", str(disk_bytes), "--tmpfs", self.data_dir.parent]
        start = f"import sys; sys.path.append({str(_ROOT)!r}); import tests.agents.inside as it"
        inside = [sys.executable, "-c", f"{start}; it.main()", agent._log, self._scripts]
        self._sandbox = subprocess.Popen(
            [*agent._sandbox(), *mounts, *inside],
            env=agent._environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def close(self):
        """All that runs in the sandbox ends with it."""
        self._sandbox.kill()
        self._sandbox.communicate()

    def attempt(self, *words):
        print(json.dumps(list(map(str, words))), file=self._sandbox.stdin, flush=True)
        return json.loads(self._sandbox.stdout.readline())

    def run(self, *words):
        code, out, err = self.attempt(*words)
        assert code == 0, out + err
        return out

    def tmux(self, *words):
        return self.run(_TMUX / "bin" / "tmux", "-u", "-f", "/dev/null", *words)

    def types(self, *words):
        return json.loads(self.run(_PROGRAM, *words, "--data-dir", self.data_dir))

    def is_refused(self, *words):
        """Gives the result, if there is one, and the error. No file may have changed."""
        before = self.tree()
        code, out, err = self.attempt(_PROGRAM, *words, "--data-dir", self.data_dir)
        assert (code, self.tree()) == (1, before), out + err
        return json.loads(out or "null"), err

    def tree(self):
        return read_tree(self.project)

    def teach(self, step, script, *, holds=False):
        """A step that `holds` then goes on running until it is released."""
        held = self._scripts / f"{step}.held"
        waiting = f"touch {held}; while [ -e {held} ]; do sleep 0.1; done" * holds
        (self._scripts / step).write_text(f"{script}\n{waiting}\n")

    def await_hold(self, step):
        self.wait_until((self._scripts / f"{step}.held").exists, f"the step {step} runs")

    def release(self, step):
        (self._scripts / f"{step}.held").unlink()

    def wait_until(self, condition, what):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (found := condition()):
            assert time.monotonic() < deadline, "\n".join(
                [f"waited in vain until {what}", *(one.screen() for one in self.terminals)]
            )
            time.sleep(0.1)
        return found

    def start(self, tool):
        """Enables capture and starts the agent, trusting the folder and the hooks as it asks."""
        self.types("enable", tool)
        command = [self._executables[tool], *_ARGUMENTS[tool]]
        size = ["-x", "160", "-y", "200"]
        self.tmux(
            "set", "-g", "remain-on-exit", "on", ";", "new", "-d", "-s", tool, *size, *command
        )
        self.terminals.append(terminal := Terminal(self, tool))
        for question, answer in _QUESTIONS[tool]:
            terminal.answer(question, answer)
        terminal.await_text(_READY[tool])
        return terminal


class Terminal:
    def __init__(self, desk, tool):
        self._desk, self.tool = desk, tool

    def screen(self):
        lines = self._desk.tmux("capture-pane", "-t", self.tool, "-p", "-J").splitlines()
        return "\n".join(filter(None, map(str.rstrip, lines)))

    def shows(self, pattern):
        return re.search(pattern, self.screen())

    def await_text(self, pattern):
        self._desk.wait_until(lambda: self.shows(pattern), f"{self.tool} shows {pattern!r}")

    def await_no_text(self, pattern):
        self._desk.wait_until(lambda: not self.shows(pattern), f"{pattern!r} has gone")

    def press(self, *keys):
        self._desk.tmux("send-keys", "-t", self.tool, *keys)

    def answer(self, question, choice):
        """A dialog ignores the keys that come in its first moments."""
        self.await_text(question)
        if choice:
            self._press_until("Down", lambda: self.shows(choice))
        self._press_until("Enter", lambda: not self.shows(question))

    def _press_until(self, key, condition):
        def is_done():
            return condition() or self.press(key)

        self._desk.wait_until(is_done, f"{self.tool} takes the key {key}")

    def submit(self, text):
        """Pasted, since Codex takes an Enter right after quick typing for a new line."""
        shown = self.screen().count(text)
        self._desk.tmux("set-buffer", text, ";", "paste-buffer", "-p", "-t", self.tool)
        self._desk.wait_until(lambda: self.screen().count(text) > shown, f"{text!r} is typed")
        self.press("Enter")

    def kill(self):
        self._desk.run("sh", "-c", f"kill -9 {self._about('pane_pid')}")
        self._desk.wait_until(lambda: self._about("pane_dead") == "1", f"{self.tool} has gone")

    def _about(self, name):
        return self._desk.tmux("display", "-t", self.tool, "-p", f"#{{{name}}}").strip()


def _install_tmux():
    with installing._once(_TMUX) as is_needed:
        if is_needed:
            packages = ["--channel", "conda-forge", "tmux=3"]
            installing._run("micromamba", "create", "--yes", "--prefix", _TMUX, *packages)
