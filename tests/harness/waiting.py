"""Waiting for a condition, never for a length of time."""

import time

PATIENCE = 60
"""Seconds after which a silent sidecar counts as hung."""


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain until {what}"
        time.sleep(0.001)


def next_millisecond():
    """Return once the clock has moved on, so that the next write gets a later time."""
    now = time.time_ns() // 10**6
    wait_until(lambda: time.time_ns() // 10**6 > now, "the clock moves on")
