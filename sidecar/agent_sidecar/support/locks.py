"""Locks between processes, which the operating system frees when their holder dies."""

import os
import random
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, SidecarError

from .files import make_folder

PATIENCE_SECONDS = 30

if sys.platform == "win32":
    from filelock import lock_descriptor, unlock_descriptor

    def _take(descriptor: int) -> bool:
        return lock_descriptor(descriptor, blocking=False)

    def _release(descriptor: int) -> None:
        unlock_descriptor(descriptor)

else:  # filelock makes these same calls here, but is slow to load
    import fcntl

    def _take(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):  # file systems differ in how they say it is held
            return False
        return True

    def _release(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


def pause_before_retry(since: float) -> bool:
    """Sleep briefly, or return False once patience has run out.

    Short, uneven pauses find the gaps between a busy writer's commits; a growing one would starve.
    """
    if time.monotonic() - since > PATIENCE_SECONDS:
        return False
    time.sleep(random.uniform(0.0002, 0.003))
    return True


def try_lock(path: Path) -> int | None:
    """Return a descriptor for `unlock`, or None if the lock is held."""
    make_folder(path.parent, durable=False)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    held = False
    try:
        held = _take(descriptor)
    finally:
        if not held:
            os.close(descriptor)
    return descriptor if held else None


def unlock(descriptor: int) -> None:
    try:
        _release(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Exclude other processes, and other threads of this one."""
    since = time.monotonic()
    while (descriptor := try_lock(path)) is None:
        if not pause_before_retry(since):
            raise SidecarError(ErrorKind.BUSY, f"another process holds {path}")
    try:
        yield
    finally:
        unlock(descriptor)
