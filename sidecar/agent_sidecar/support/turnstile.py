"""Letting threads through a stretch of short system calls one at a time, for speed alone.

Each such call hands over the interpreter's lock, and every thread that wants it back wakes over and
over to ask. Two dozen of them spend longer on that than on their work. Here they sleep instead.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_PATIENCE_SECONDS = 0.05


class Turnstile:
    """It excludes no one for long: a thread that is stuck, as on a locked file, is left behind."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._entered_at = 0.0

    @contextmanager
    def passing(self) -> Iterator[None]:
        while not (lock := self._lock).acquire(timeout=_PATIENCE_SECONDS):
            if time.monotonic() > self._entered_at + _PATIENCE_SECONDS:
                self._entered_at, self._lock = time.monotonic(), threading.RLock()
        try:
            self._entered_at = time.monotonic()
            yield
        finally:
            lock.release()
