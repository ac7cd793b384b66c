"""The Neovim example, run by a real headless Neovim against the installed command."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "neovim.lua"


@pytest.fixture
def neovim(tmp_path):
    """Runs the example with a message, and gives the lines that it printed."""
    program = shutil.which("nvim")
    if program is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("nvim is not on PATH")
    environment = os.environ | {
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
        "AGENT_SIDECAR_DATA_DIR": str(tmp_path / "data"),
        "XDG_STATE_HOME": str(tmp_path / "state"),  # Neovim's logs.
    }

    def run(message):
        done = subprocess.run(
            [program, "--clean", "--headless", "-l", EXAMPLE, message],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    return run


def test_a_message_outlives_the_editor(neovim):
    assert neovim("Add retries") == ["user: Add retries"]
    assert neovim("Café 🙂") == ["user: Add retries", "user: Café 🙂"]


def test_it_reads_half_an_emoji_that_another_host_stored(neovim, spawn, tmp_path):
    other = spawn(tmp_path / "data").initialize()
    cut_short = {"type": "message", "payload": {"role": "assistant", "content": "Done \ud83d"}}
    other.call("session/open", session="neovim")
    other.call("event/append", session="neovim", events=[cut_short])

    assert neovim("Thanks") == ["assistant: Done \ufffd", "user: Thanks"]
