"""Clients for the tests of the protocol package."""

import sys
from pathlib import Path

import pytest

from agent_sidecar_protocol import OpenSession
from agent_sidecar_protocol.client import Sidecar


@pytest.fixture
def client(tmp_path):
    """A blocking client of a real sidecar, with the session `s` open."""
    with Sidecar(data_dir=tmp_path, name="tests") as client:
        client.call(OpenSession(session="s"))
        yield client


@pytest.fixture
def scripted_command():
    return [sys.executable, Path(__file__).with_name("scripted_sidecar.py")]
