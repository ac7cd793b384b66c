"""Reads the manual's pages, and types their commands into a terminal as a reader would."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.harness.importing import at_home

ROOT = Path(__file__).resolve().parents[2]

_QUESTION = "[y/N]: "
_HOME = "/home/me"
_VARYING = (
    r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    r"\b[0-9a-f]{8}\b",
    r"\d{4}-\d\d-\d\d \d\d:\d\d(:\d\d)?",
    r"\b\d{16}\b",
)


def blocks(page):
    """The language and text of each code block, in order. A quotation's language is `>`."""
    text = (ROOT / page).read_text(encoding="utf-8")
    for found in re.finditer(r"^```(\w+)\n(.*?)^```$|^> ([^\n]*)", text, re.DOTALL | re.MULTILINE):
        yield (found[1], found[2]) if found[1] else (">", found[3])


class Terminal:
    """A shell in a home folder of its own. It keeps its folder and variables between commands."""

    def __init__(self, home):
        self.home, self._state = home, home.parent / "shell-state"
        home.mkdir()
        self._state.touch()
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.environment = at_home(home) | {"PATH": path, "PAGER": "cat", "COLUMNS": "100"}
        self.environment |= {"NO_COLOR": "1", "TERM": "xterm", "LC_COLLATE": "C"}
        self.environment.pop("AGENT_SIDECAR_DATA_DIR", None)

    def follow(self, block):
        """Runs each `$ command`, which must print the lines below it, but for ids and times."""
        steps = re.split(r"^\$ ", block, flags=re.MULTILINE)
        assert steps[0] == "" and len(steps) > 1, block
        for step in steps[1:]:
            command, _, shown = step.partition("\n")
            code, printed = self._run(command)
            printed = printed.replace(str(self.home), _HOME)
            assert _comparable(printed) == _comparable(shown), f"$ {command}\n{printed}"
            assert code == (137 if shown.endswith("Killed\n") else 0), command

    def _run(self, command):
        pty = pytest.importorskip("pty", reason="the guides are written for a POSIX shell")
        script = (
            f'. "$0"\n{command}\ncode=$?\n{{ export -p; echo "cd \'$PWD\'"; }} >"$0"\nexit $code'
        )
        ours, theirs = pty.openpty()
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
        shell = ["sh", "-c", script, self._state]
        with subprocess.Popen(shell, cwd=self.home, env=self.environment, **streams) as process:
            os.close(theirs)
            printed = b""
            # The end comes once a killed host's sidecar has gone too. Linux gives it as an error.
            with open(ours, "r+b", buffering=0) as screen, suppress(OSError):
                while piece := screen.read(65536):
                    printed += piece
                    if printed.endswith(_QUESTION.encode()):
                        screen.write(b"y\n")
        return process.returncode, re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", printed.decode())


def _comparable(text):
    text = re.sub(r"^.* \d+% .*$", "", text, flags=re.MULTILINE)  # a progress bar, which is wiped
    text = re.sub(r"^.*\bKilled\b.*$", "Killed", text, flags=re.MULTILINE)  # each shell has its way
    for pattern in _VARYING:
        text = re.sub(pattern, "…", text)
    return [line.split() for line in text.splitlines() if line.strip()]
