"""Runs a real agent in a sandbox: a scratch home and project, the mock model, and loopback only."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from tests.agents import installing, mock_model
from tests.harness.project import git, write_files

_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")
_SOURCES = [Path(__file__).resolve().parents[2] / name for name in ("sidecar", "protocol")]
_SECONDS_PER_RUN = 300


class Agent:
    def __init__(self, program, executable, top):
        self.program, self._executable, self._top = program, executable, top
        self.home, self.project, self._log = top / "home", top / "project", top / "answers.jsonl"
        self._has_run = False
        for folder in (self.home, self.project, top / "tmp"):
            folder.mkdir(parents=True)
        write_files(self.home, {name: text.encode() for name, text in program.settings.items()})
        (top / "passwd").write_text(f"user:x:1000:1000::{self.home}:/bin/bash\n")
        (top / "hosts").write_text("127.0.0.1 localhost\n")
        git(self.project, "init", "--quiet")

    def turn(self, prompt):
        program = self.program
        going_on = program.going_on if self._has_run else []
        self.run(*program.arguments, *going_on, *program.prompt_flag, prompt)
        self._has_run = True

    def run(self, *arguments):
        """Gives what it printed."""
        return self.beside(self._executable, *arguments)

    def beside(self, *command):
        """Runs any program where the agent runs, and gives what it printed."""
        return self.inside(sys.executable, mock_model.__file__, self._log, *command)

    def inside(self, *command, readable=(), environment=None):
        """The same with no model, and with more to read and more variables."""
        done = subprocess.run(
            [*self._sandbox(*readable), *command],
            env=self._environment() | (environment or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_SECONDS_PER_RUN,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def answers(self):
        """What the model has said in the conversation, which leaves out titles."""
        logged = (
            mock_model.Answer(*json.loads(line)) for line in self._log.read_text().splitlines()
        )
        return [answer for answer in logged if answer.is_of_conversation]

    def last_request(self):
        """All that the model was given the last time, as JSON."""
        return self._log.with_suffix(".request").read_text()

    def _sandbox(self, *more):
        """Every path is the same inside as outside, so that the transcripts' paths hold."""
        readable = (*_SYSTEM, sys.prefix, sys.base_prefix, installing.CACHE, mock_model.__file__)
        readable += (*_SOURCES, *more)  # for the hooks, where the install is editable
        return [
            *(shutil.which("bwrap") or "bwrap", "--unshare-all", "--uid", "1000", "--gid", "1000"),
            *("--die-with-parent", "--new-session", "--chdir", self.project),
            *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"),
            *(word for path in readable for word in ("--ro-bind-try", path, path)),
            *("--ro-bind", self._top / "passwd", "/etc/passwd"),
            *("--ro-bind", self._top / "hosts", "/etc/hosts"),
            *("--bind", self._top, self._top),
        ]

    def _environment(self):
        return {
            "HOME": str(self.home),
            "TMPDIR": str(self._top / "tmp"),  # Codex refuses a home below the temporary folder
            "PATH": f"{installing.RUNTIME / 'bin'}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            # Copilot does not start without root certificates, even for plain HTTP.
            "SSL_CERT_FILE": str(installing.RUNTIME / "ssl" / "cacert.pem"),
            **self.program.environment,
        }
