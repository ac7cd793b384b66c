"""A make-believe agent that runs the real hook, and commands that run in its folder."""

import json
import subprocess
import sys
import time
from datetime import UTC, datetime

import psutil
import pytest

from tests.cli.conftest import run  # noqa: F401
from tests.formats import transcripts
from tests.harness import next_millisecond, wait_until
from tests.harness.importing import at_home, write_log
from tests.harness.project import git, read_tree, shell, write_files

_EVENTS = {"gemini": ("BeforeAgent", "AfterAgent")}
_LOGS = {
    "claude-code": transcripts.Claude,
    "codex": transcripts.Codex,
    "gemini": transcripts.Gemini,
    "pi": transcripts.Pi,
}


class Agent:
    """Its transcript has the present time, unless `has_own_clock`."""

    def __init__(self, tool, folder, top, data_dir, *, has_own_clock=False):
        self.tool, self.folder, self.data_dir = tool, folder, data_dir
        self.log, self._top, self._has_own_clock = _LOGS[tool](folder), top, has_own_clock
        self.session, self.path = f"{self.log.id}.{tool}", top / "logs" / self.log.name
        self._written = 0

    def command(self):
        return [
            sys.executable,
            "-m",
            "agent_sidecar",
            "hook",
            self.tool,
            f"--data-dir={self.data_dir}",
        ]

    def payload(self, event, **fields):
        about = {"session_id": self.log.id, "cwd": str(self.folder)}
        about |= {"transcript_path": str(self.path), "hook_event_name": event}
        return json.dumps(about | fields).encode()

    def feed(self, data, launcher=(), **environment):
        """Gives what the hook printed. Whatever happens, it must not disturb the agent."""
        env = at_home(self._top / "home") | environment
        done = subprocess.run(
            [*launcher, *self.command()], input=data, capture_output=True, env=env
        )
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout.decode()

    def prompt(self, text, **fields):
        event = _EVENTS.get(self.tool, ["UserPromptSubmit"])[0]
        said = self.feed(self.payload(event, prompt=text, **fields))
        self.log.user(text)
        self.flush()
        return said

    def stop(self, **fields):
        assert self.feed(self.payload(_EVENTS.get(self.tool, [0, "Stop"])[1], **fields)) == ""

    def turn(self, text, script="true"):
        said = self.prompt(text)
        shell(self.folder, script)
        self.log.reply("Done.")
        self.flush()
        self.stop()
        return said

    def flush(self):
        next_millisecond()
        new, self._written = self.log.records[self._written :], len(self.log.records)
        if not self._has_own_clock:
            now = datetime.fromtimestamp(time.time_ns() // 10**6 / 1000, UTC).isoformat()
            new = [record | {"timestamp": now} for record in new]
        write_log(self.path, new, "a")

    def tree(self):
        return read_tree(self.folder)

    def readers(self):
        """The processes that its stop hooks have left to read the transcript."""
        running = psutil.process_iter(["cmdline"])
        return [one for one in running if self.session in (one.info["cmdline"] or ())]


@pytest.fixture
def folder(tmp_path, run, monkeypatch):  # noqa: F811
    """A repository with untracked and ignored files, in which commands run."""
    folder = (tmp_path / "project").resolve()
    write_files(folder, {"a": b"0\r\n", "notes": b"mine", ".env": b"KEY=1", ".gitignore": b".env"})
    git(folder, "init")
    git(folder, "add", "a", ".gitignore")
    git(folder, "commit", "-m", "Begin")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def start(folder, tmp_path, data_dir):
    agents = []

    def start(tool="claude-code", folder=folder, data_dir=data_dir, **options):
        agents.append(Agent(tool, folder, tmp_path, data_dir, **options))
        return agents[-1]

    yield start
    for reader in (one for agent in agents for one in agent.readers()):
        try:
            reader.kill()
        except psutil.NoSuchProcess:
            continue
    wait_until(lambda: not any(agent.readers() for agent in agents), "the readers to end")


@pytest.fixture
def agent(start):
    return start()
