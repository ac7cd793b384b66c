"""Frames on their way to the host. Sending never blocks; producers ask for room beforehand."""

import math
import os
import select
import sys
import threading
import time
from collections import deque

MAX_BUFFERED_BYTES = 16 * 1024 * 1024
_PIECE_BYTES = 256 * 1024


class Outbox:
    """The buffer lets a host write a long run of requests before it reads the first reply."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._frames: deque[bytes] = deque()
        self._bytes = 0
        self._lock = threading.Lock()
        self._changed = threading.Condition(self._lock)
        self._progress_at = 0.0
        self._give_up_seconds = math.inf
        self._abandoned = False
        threading.Thread(target=self._pump, name="outbox", daemon=True).start()

    def send(self, data: bytes) -> None:
        with self._lock:
            if self._abandoned or not data:
                return
            if not self._bytes:
                if self._takes_at_once(data):  # spares a lone reply the hop to another thread
                    self._write(data)
                    return
                self._progress_at = time.monotonic()
            self._frames.append(data)
            self._bytes += len(data)
            self._changed.notify_all()

    def wait_for_room(self) -> None:
        if self._bytes > MAX_BUFFERED_BYTES:
            with self._changed:
                while self._bytes > MAX_BUFFERED_BYTES and not self._is_abandoned():
                    self._changed.wait(0.1)

    def give_up_after(self, seconds: float) -> None:
        """From now on, a host that reads nothing for this long loses its replies."""
        self._progress_at = time.monotonic()
        self._give_up_seconds = seconds

    def is_flushed(self) -> bool:
        return not self._bytes or self._is_abandoned()

    def _is_abandoned(self) -> bool:
        if time.monotonic() - self._progress_at > self._give_up_seconds:
            self._abandoned = True
        return self._abandoned

    def _takes_at_once(self, data: bytes) -> bool:
        if sys.platform == "win32" or len(data) > select.PIPE_BUF:
            return False
        return bool(select.select([], [self._descriptor], [], 0)[1])

    def _pump(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._frames)
                data = b"".join(self._frames)
                self._frames.clear()
            self._write(data)
            with self._changed:
                self._bytes -= len(data)
                self._changed.notify_all()
            del data

    def _write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest and not self._abandoned:
            try:
                rest = rest[os.write(self._descriptor, rest[:_PIECE_BYTES]) :]
                self._progress_at = time.monotonic()
            except BlockingIOError:  # the host gave us a non-blocking pipe
                select.select([], [self._descriptor], [])
            except OSError:
                self._abandoned = True
