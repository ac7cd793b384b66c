"""Installed outside the checkout, from a wheel or from git, the program has all that it needs."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.captured.conftest import Agent
from tests.harness import wait_until
from tests.harness.importing import at_home
from tests.harness.project import write_files

ROOT = Path(__file__).parents[2]
NOT_INHERITED = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "AGENT_SIDECAR_DATA_DIR")

pytestmark = pytest.mark.timeout(600)


def run(*command, cwd, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(python, *arguments):
    pip = [sys.executable, "-m", "pip", "--python", python]
    run(*pip, "install", "--no-compile", *arguments, cwd=Path(python).parent)


def from_a_wheel(python, folder):
    """With the dependencies that it declares, and no others."""
    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT, cwd=folder)
    [built] = folder.glob("*.whl")
    sources = {
        path.relative_to(top).as_posix()
        for top in (ROOT / "sidecar", ROOT / "protocol")
        for path in top.rglob("[!.]*.*")
        if path.parent.name != "__pycache__"
    }
    with zipfile.ZipFile(built) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == sources
    install(python, built)


def from_git(python, folder):
    """To save time it borrows this environment's libraries, but not its link to the checkout."""
    if not (ROOT / ".git").exists():
        pytest.skip("this copy of the project is not a git checkout")
    install(python, "--no-deps", f"git+{ROOT.as_uri()}")
    [libraries] = folder.glob("venv/**/site-packages")
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))


@pytest.mark.parametrize("source", [from_a_wheel, from_git])
def test_the_demo_enable_and_a_rewind_work_once_installed(source, tmp_path, monkeypatch):
    for name in NOT_INHERITED:
        monkeypatch.delenv(name, raising=False)
    home, project, environment = (tmp_path.resolve() / name for name in ("home", "app", "venv"))
    venv.create(environment)
    scripts = environment / ("Scripts" if os.name == "nt" else "bin")
    source(python := shutil.which("python", path=scripts), tmp_path)
    home.mkdir()
    write_files(project, {"edited": b"mine\r\n", "deleted": b"\0"})
    where = "import agent_sidecar as a, agent_sidecar_protocol as b; print(a.__file__, b.__file__)"
    assert run(python, "-c", where, cwd=project).count(str(environment)) == 2

    def installed(*arguments):
        program = shutil.which("agent-sidecar", path=scripts)
        return run(program, *arguments, cwd=project, env=at_home(home))

    assert "Everything acknowledged was read back" in installed("demo")

    installed("enable", "claude-code", "opencode", "pi")
    for tool, folder in (("opencode", ".config/opencode/plugins"), ("pi", ".pi/agent/extensions")):
        plugin = (home / folder / "agent-sidecar.js").read_text("utf-8")
        assert scripts.as_posix() in plugin and f'"hook", "{tool}"' in plugin

    hooks = json.loads((home / ".claude" / "settings.json").read_bytes())["hooks"]
    [line] = {hooks[event][0]["hooks"][0]["command"] for event in ("UserPromptSubmit", "Stop")}
    assert scripts.as_posix() in line
    agent = Agent("claude-code", project, tmp_path, None)
    agent.command = lambda: ["sh", "-c", line]
    before = agent.tree()
    agent.turn("Tidy up", "echo changed > edited; rm deleted; touch litter")
    assert agent.tree().keys() == {"edited", "litter"}
    installed("rewind")
    assert agent.tree() == before

    installed("export", agent.session, tmp_path / "page.html")
    assert "Done." in (tmp_path / "page.html").read_text("utf-8")
    wait_until(lambda: not agent.readers(), "the transcript's reader to end")
