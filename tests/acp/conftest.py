"""Proxies on the test's data directory, and a folder for their agents to work in."""

import sys

import pytest

from tests.acp.proxy import Proxy
from tests.harness.importing import at_home
from tests.harness.project import write_files


@pytest.fixture
def home(tmp_path):
    (folder := tmp_path / "home").mkdir()
    return folder


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "project").mkdir()
    write_files(folder, {"kept.txt": b"mine\r\n", "doomed.bin": b"\0\xff"})
    return folder


@pytest.fixture
def start(data_dir, home):
    if sys.platform == "win32":
        pytest.skip("the test takes the agent's pipes over a Unix socket")
    started = []

    def start(data_dir=data_dir, **options):
        started.append(Proxy(data_dir, home, **options))
        return started[-1]

    yield start
    for proxy in started:
        proxy.kill()


@pytest.fixture
def proxy(start, folder):
    """Its agent, which we do not know, has opened the session `s`."""
    return start().open(folder)


@pytest.fixture
def reader(spawn, home):
    """A sidecar that sees only the test's own home folder."""
    return spawn(env=at_home(home)).initialize()
