"""What holds for every command."""

import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from click.testing import CliRunner

from agent_sidecar import cli

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("name", cli.main.list_commands(None))
def test_a_command_is_documented_has_an_example_and_takes_a_data_dir(name):
    manual = "".join(page.read_text(encoding="utf-8") for page in DOCS.glob("*.md"))
    assert f"`agent-sidecar {name}" in manual
    usage = CliRunner().invoke(cli.main, [name, "--help"]).output
    assert "--data-dir" in usage
    assert f"Example: agent-sidecar {name}" in usage


def test_version():
    printed = CliRunner().invoke(cli.main, ["--version"]).output
    assert printed == f"agent-sidecar {version('agent-sidecar')}\n"


def test_serve_takes_a_language_client_s_flags_and_imports_no_other_command(tmp_path):
    program = (
        "import atexit, os, sys; from agent_sidecar.cli import main;"
        "atexit.register(lambda: print(*sys.modules, sep='\\n', file=sys.stderr));"
        "main(['serve', '--stdio', f'--clientProcessId={os.getppid()}', '--data-dir', '.'])"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, input="", capture_output=True, text=True
    )
    modules = set(done.stderr.splitlines())
    assert "agent_sidecar.server" in modules
    assert not modules & {
        "rich",
        "agent_sidecar_protocol.client",
        "agent_sidecar.engine.in_process",
    }
    loaded = {name for name in modules if name.startswith("agent_sidecar.cli.")}
    assert loaded == {
        f"agent_sidecar.cli.{name}" for name in ("commands", "commands.serve", "_options")
    }
    assert done.stdout == ""
