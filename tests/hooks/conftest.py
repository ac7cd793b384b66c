"""A scratch home and project, and the commands as a person types them there."""

import os
import sys

import pytest

from tests.cli.conftest import run  # noqa: F401
from tests.harness.importing import at_home

collect_ignore_glob = ["test_*"] if sys.platform == "win32" else []  # the entries need a shell


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    wanted = at_home(home)
    for name in {*os.environ} - {*wanted} | {"AGENT_SIDECAR_DATA_DIR"}:
        monkeypatch.delenv(name, raising=False)
    for name, value in wanted.items():
        monkeypatch.setenv(name, value)
    return home


@pytest.fixture
def project(run, tmp_path, monkeypatch):  # noqa: F811
    (folder := tmp_path / "it's a $HOME [project]").mkdir()
    monkeypatch.chdir(folder)
    return folder
