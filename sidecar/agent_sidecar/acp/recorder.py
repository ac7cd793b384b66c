"""The recorder's process: `python -m agent_sidecar.acp.recorder AGENT_PID DATA_DIR`."""

import os
import sys
import time
from contextlib import closing, suppress

import psutil

from ..sessions.storage import Storage
from ..support.layout import resolve
from . import failures
from .connection import Connection
from .tap import END_SECONDS, Kind, Piece, take_pieces

_READ_BYTES = 1024 * 1024
_SMALL_READ_BYTES = 16 * 1024
_PAUSE_SECONDS = 0.03
"""Between small reads, so that the chunks of a stream share a commit."""


def main(agent_pid: int, data_dir: str) -> None:
    failures.keep_in(data_dir)
    agent = None
    with suppress(psutil.Error):
        agent = psutil.Process(agent_pid)  # it can tell if the number is used again
    with closing(Storage(resolve(data_dir), "agent-sidecar")) as storage:
        connection = Connection(storage)
        last = _follow(connection)
        if agent and not last:
            # SIGKILL is the one signal that the relay cannot pass on itself.
            with suppress(psutil.Error):
                agent.kill()
        connection.close(last.deadline if last else time.monotonic() + END_SECONDS)


def _follow(connection: Connection) -> Piece | None:
    """Gives the news of the agent's exit, or None if the relay died first."""
    received = bytearray()
    while data := os.read(0, _READ_BYTES):
        received += data
        for piece in take_pieces(received):
            if piece.kind is Kind.AGENT_EXITED:
                return piece
            connection.take(piece)
            if piece.kind is Kind.HELD_PROMPT:
                with suppress(OSError):
                    os.write(1, b".")
        connection.save()
        if len(data) < _SMALL_READ_BYTES:
            time.sleep(_PAUSE_SECONDS)
    return None


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
