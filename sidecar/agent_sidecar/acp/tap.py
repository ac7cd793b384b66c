"""The pipe that carries a copy of the traffic to the recorder, which is a process of its own.

So recording can be slow, fail or be killed without holding up the relay, and it can finish its
work when the relay is killed.
"""

import enum
import os
import queue
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from .failures import warn

DEADLINE_SECONDS = 20.0
"""How long a prompt, or the exit, waits for the recorder."""
END_SECONDS = 5.0
"""How long after a turn's end the files may still be taken for the agent's work alone."""

_MAX_BACKLOG_BYTES = 256 * 1024 * 1024
_HEADER = struct.Struct("!BdI")


class Kind(enum.IntEnum):
    FROM_EDITOR = 0
    FROM_AGENT = 1
    HELD_PROMPT = 2
    """From the editor, and held back until the recorder answers with a byte, or the deadline."""
    AGENT_EXITED = 3


class Piece(NamedTuple):
    kind: Kind
    data: bytes
    deadline: float
    """After this it is too late for a checkpoint. All processes share `time.monotonic`."""


def write_all(descriptor: int, data: bytes) -> None:
    left = memoryview(data)
    while left:
        left = left[os.write(descriptor, left) :]


def take_pieces(received: bytearray) -> Iterator[Piece]:
    """The recorder's end: remove each whole piece from what has been received."""
    while len(received) >= _HEADER.size:
        kind, deadline, size = _HEADER.unpack_from(received)
        if len(received) < (end := _HEADER.size + size):
            return
        data = bytes(received[_HEADER.size : end])
        del received[:end]
        yield Piece(Kind(kind), data, deadline)


class Tap:
    """The relay's end. It never raises, and only `hold` and `close` wait."""

    def __init__(self, agent_pid: int, data_dir: str | None) -> None:
        self._queue: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._changed = threading.Condition()
        self._backlog = self._unanswered = 0
        self._is_recording = True
        # -P keeps the project's own files from being imported.
        command = [sys.executable, "-P", "-m", f"{__package__}.recorder"]
        try:
            recorder = subprocess.Popen(
                [*command, str(agent_pid), data_dir or ""],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                start_new_session=True,  # editors end an agent by killing its process group
            )
        except OSError as error:
            self._give_up(f"the recorder did not start: {error}")
            return
        for work in (self._feed, self._listen):
            threading.Thread(target=work, args=[recorder], daemon=True).start()

    def copy(self, kind: Kind, data: bytes, seconds: float | None = None) -> None:
        seconds = END_SECONDS if seconds is None else seconds
        header = _HEADER.pack(kind, time.monotonic() + seconds, len(data))
        with self._changed:
            if self._backlog > _MAX_BACKLOG_BYTES:
                self._give_up("the recorder has fallen too far behind")
            if self._is_recording:
                self._backlog += _HEADER.size + len(data)
                self._queue.put(header + data)

    def hold(self, prompt: bytes) -> None:
        """Copy a prompt, and wait for its checkpoint, unless the last one's is still overdue."""
        with self._changed:
            seconds = 0 if self._unanswered else DEADLINE_SECONDS
            self._unanswered += 1
            self.copy(Kind.HELD_PROMPT, prompt, seconds)
            if not self._changed.wait_for(
                lambda: not (self._unanswered and self._is_recording), seconds
            ):
                warn("the checkpoint took too long, so this turn goes without one", "deadline")

    def close(self) -> None:
        """Let the recorder finish. Past the deadline it does so alone."""
        with self._changed:
            self.copy(Kind.AGENT_EXITED, b"")
            self._changed.wait_for(lambda: not self._is_recording, DEADLINE_SECONDS)

    def _feed(self, recorder: "subprocess.Popen[bytes]") -> None:
        assert recorder.stdin
        with suppress(OSError):  # `_listen` reports the recorder's end
            while True:
                write_all(recorder.stdin.fileno(), data := self._queue.get())
                with self._changed:
                    self._backlog -= len(data)

    def _listen(self, recorder: "subprocess.Popen[bytes]") -> None:
        assert recorder.stdout
        while recorder.stdout.read(1):
            with self._changed:
                self._unanswered -= 1
                self._changed.notify_all()
        code = recorder.wait()
        self._give_up(f"the recorder ended with code {code}" if code else None)

    def _give_up(self, why: str | None) -> None:
        with self._changed:
            if why and self._is_recording:
                warn(f"{why}; nothing more is recorded until the agent is started again")
            self._is_recording = False
            self._changed.notify_all()
