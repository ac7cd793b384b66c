"""Starts sidecars cheaply, and under the operating system's caps."""

import sys

import pytest

from tests.harness import Sidecar
from tests.harness.preloaded import Preloaded


@pytest.fixture(scope="session")
def preloaded(pytestconfig):
    if sys.platform != "linux":
        yield None
        return
    parent = Preloaded(pytestconfig.rootpath)
    yield parent
    parent.close()


@pytest.fixture
def start(preloaded, data_dir):
    """Like `spawn`, but takes rlimits, such as `NOFILE=256`."""
    started = []

    def start(data_dir=data_dir, **rlimits):
        if rlimits and not preloaded:
            pytest.skip("only Linux enforces all of these caps")
        started.append(preloaded.start(data_dir, rlimits) if preloaded else Sidecar(data_dir))
        return started[-1]

    yield start
    for sidecar in started:
        sidecar.kill()
