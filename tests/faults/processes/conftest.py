"""Starts sidecars cheaply, and under the operating system's caps."""

import pytest

from tests.harness import Sidecar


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
