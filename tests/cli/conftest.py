"""Runs commands in this process, on a real data directory, as in a pipe or on a terminal."""

import io
import json
import sys
from typing import NamedTuple

import pytest

from agent_sidecar import cli
from tests.harness import edit
from tests.harness.events import message


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class _Stream(io.TextIOWrapper):
    def __init__(self, terminal, content=b""):
        super().__init__(io.BytesIO(content), encoding="utf-8", newline="", write_through=True)
        self._terminal = terminal

    def isatty(self):
        return self._terminal


@pytest.fixture
def run(data_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TTY_COMPATIBLE", "0")  # no colours, so that any escape is a stored one

    def run(name, *arguments, terminal=False, stdin="", code=0):
        out, err = _Stream(terminal), _Stream(terminal)
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as exit:
            patch.setattr(sys, "stdin", _Stream(False, stdin.encode()))
            patch.setattr(sys, "stdout", out)
            patch.setattr(sys, "stderr", err)
            cli.main([*name.split(), "--data-dir", str(data_dir), *map(str, arguments)])
        ran = Ran(exit.value.code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
        assert ran.code == code, ran
        assert "a fault in agent-sidecar" not in ran.err
        return ran

    return run


@pytest.fixture
def call(run):
    return lambda method, **params: run("call", method, json.dumps(params)).json


@pytest.fixture
def project(call, tmp_path):
    """The folder of the session `alpha-1`, whose two turns wrote `a.txt`."""
    folder = tmp_path / "project"
    folder.mkdir()
    path = folder / "a.txt"
    call("session/open", session="alpha-1", title="Count up", cwd=str(folder))
    versions = {"first": ("zero\r\n", "one\r\n"), "second": ("one\r\n", "two\r\n")}
    for turn, (before, after) in versions.items():
        prompt = message("user", f"write {after.strip()}") | {"turnId": turn}
        call("event/append", session="alpha-1", events=[prompt])
        change = edit(turn, f"call-{turn}", str(path), before=before, after=after)
        call("fileEdit/store", session="alpha-1", edit=change)
    path.write_bytes(b"two\r\n")
    return folder
