"""`agent-sidecar demo`, run from the checkout."""

import os
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

import agent_sidecar_protocol as wire
from agent_sidecar import cli
from agent_sidecar.cli import _demo_rewind
from agent_sidecar_protocol.client import Sidecar


def demo(*arguments, **environment):
    command = [sys.executable, "-m", "agent_sidecar", "demo", *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_it_reads_everything_back_and_leaves_nothing_behind(tmp_path):
    mine = {"AGENT_SIDECAR_DATA_DIR": str(tmp_path / "mine"), "HOME": str(tmp_path)}
    done = demo(TMPDIR=str(tmp_path), **mine)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("intact") == 5
    assert done.stdout.count("as before") == (4 if shutil.which("git") else 0)
    assert list(tmp_path.iterdir()) == []


def test_it_leaves_the_sessions_of_a_data_dir_alone(tmp_path):
    folder = tmp_path / "[red]:smile:"
    with Sidecar(data_dir=folder) as sidecar:
        sidecar.call(wire.OpenSession(session="demo"))
        [mine] = sidecar.call(wire.ListSessions()).sessions
        done = demo("--data-dir", folder, COLUMNS="1000")
        sessions = sidecar.call(wire.ListSessions()).sessions
    assert done.returncode == 0
    assert "[red]:smile:" in done.stdout
    assert len(sessions) == 3
    assert mine in sessions


def test_it_fails_if_a_write_goes_missing(monkeypatch):
    call = Sidecar.call

    def drop_edits(self, params):
        return None if isinstance(params, wire.StoreFileEdit) else call(self, params)

    monkeypatch.setattr(Sidecar, "call", drop_edits)
    result = CliRunner().invoke(cli.main, ["demo"])
    assert result.exit_code == 1
    assert "differs from what was written" in result.output


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_it_fails_if_the_rewind_leaves_the_wreck(monkeypatch):
    run = _demo_rewind._run

    def only_preview(folder, data_dir, *words, **options):
        return run(folder, data_dir, *words, *["--dry-run"] * ("rewind" in words), **options)

    monkeypatch.setattr(_demo_rewind, "_run", only_preview)
    result = CliRunner().invoke(cli.main, ["demo"])
    assert result.exit_code == 1
    assert result.output.count("DIFFERS") == 4
    assert "the folder differs" in result.output


def test_without_git_it_says_that_the_rewind_is_left_out(tmp_path):
    done = demo(PATH=str(tmp_path))
    assert (done.returncode, done.stderr) == (0, "")
    assert "needs git" in done.stdout
    assert "as before" not in done.stdout


def test_an_unusable_data_dir_is_an_error_without_a_traceback(tmp_path):
    (tmp_path / "file").touch()
    done = demo("--data-dir", tmp_path / "file" / "below")
    assert done.returncode == 1
    assert "Error: " in done.stderr
    assert "Traceback" not in done.stderr
