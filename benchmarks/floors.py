"""What no tuning of the server could save. These rows have no target: they explain a miss."""

import json
import os
import subprocess
import sys
import uuid
from pathlib import Path

import msgspec

from agent_sidecar.engine.handlers import handler_for
from agent_sidecar.sessions import opening
from agent_sidecar.sessions.storage import Storage
from agent_sidecar_protocol.converter import from_wire
from agent_sidecar_protocol.table import call_named

from .contest import Workload
from .measure import seconds

_DISCARD = """
import os, sys
left = int(sys.argv[1])
os.write(1, b".")
while left and (data := os.read(0, 1 << 18)):
    left -= len(data)
os.write(1, b".")
"""


def parsing_and_storing(data_dir: Path, workload: Workload) -> float:
    """Seconds in this process, in one commit: no pipe, framing, checks, queue or replies."""
    host, session = Storage(data_dir, None), str(uuid.uuid4())
    opening.open_session(host, session, create=True, adopt=False, title=None, cwd=None)
    calls = [
        (json.dumps(params).encode(), from_wire(params, call_named(method)))
        for method, params in workload(session)
    ]

    def work() -> None:
        with host.sessions.transaction(session, write=True) as db:
            for text, call in calls:
                msgspec.json.decode(text)
                handler_for(type(call)).function(db, call)

    try:
        return seconds(work)
    finally:
        host.close()


def through_a_pipe(data: bytes) -> float:
    """Seconds until a process that only discards its input has seen the end of it."""
    command = [sys.executable, "-c", _DISCARD, str(len(data))]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pipesize": 1 << 18}
    with subprocess.Popen(command, **pipes) as reader:

        def work() -> None:
            reader.stdin.write(data)
            reader.stdin.flush()
            os.read(reader.stdout.fileno(), 1)

        os.read(reader.stdout.fileno(), 1)
        return seconds(work)
