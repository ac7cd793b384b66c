"""A scratch home for the agents' files, and the command run as in a pipe."""

import json
import os
import sys
from typing import Any, NamedTuple

import pytest

from tests.cli.conftest import run  # noqa: F401
from tests.harness.importing import at_home

_OPENCODE = """#!/bin/sh
case "$1" in
  debug) echo '{"model": "mock/team/scripted"}' ;;
  import) cp "$2" "$HOME/opencode-$$.json" && cat "$2" ;;
esac
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    folder.mkdir()
    environment = at_home(folder)
    for name in {"XDG_STATE_HOME", *os.environ.keys() - environment.keys()}:
        monkeypatch.delenv(name, raising=False)
    for name in ("HOME", "USERPROFILE", "APPDATA"):
        monkeypatch.setenv(name, environment[name])
    return folder


@pytest.fixture(autouse=True)
def program(tmp_path, monkeypatch):
    """Puts a script on the PATH. In opencode's place is one that keeps what it is to import."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.defpath}")

    def program(name, text):
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
        return folder / name

    if sys.platform == "win32":
        pytest.skip("the agents' stand-ins are shell scripts")
    program("opencode", _OPENCODE)
    return program


@pytest.fixture
def resume(run, sidecar, home):  # noqa: F811
    """Hands over, and gives the new session as our own importer reads it."""

    def resume(source, *arguments, tool="claude-code"):
        before = set(home.rglob("*.json*"))
        ran = run("resume", source, *arguments, "--in", tool)
        [path] = set(home.rglob("*.json*")) - before
        done = sidecar.call("session/import", path=str(path))
        assert done["warnings"] == []
        assert done["sessions"] == [f"{json.loads(ran.out)['session']}.{tool}".lower()]
        return Resumed(sidecar.open(done["sessions"][0], create=False), path, ran)

    return resume


class Resumed(NamedTuple):
    session: Any
    path: Any
    ran: Any
