"""`agent-sidecar hook TOOL`. Whatever happens, it exits with 0 and prints only for the model.

An agent waits for it, so it loads as little as it can: no click, and no engine.
"""

import gc
import logging
import os
import sys
import threading
from pathlib import Path
from typing import NoReturn

from agent_sidecar_protocol import SidecarError

from ..captured import health
from ..support import clock, layout
from . import payloads
from .payloads import Told

DEADLINE_SECONDS = 20
_MAX_PAYLOAD_BYTES = 64 * 2**20


def run(tool: str, data_dir: str | None) -> NoReturn:
    gc.disable()
    logging.disable()
    try:
        if tool in payloads.EVENTS:
            _run(tool, layout.resolve(data_dir))
    finally:
        os._exit(0)


def _run(tool: str, root: Path) -> None:
    began = clock.now()
    deadline = threading.Timer(DEADLINE_SECONDS, _give_up, [tool, root])
    deadline.start()
    try:
        if told := payloads.parse(tool, _read_payload()):
            _act(tool, root, told, began)
    except payloads.BadPayload as error:
        health.note_failure(root, tool, "badPayload", f"the hook's input was refused: {error}")
    except SidecarError as error:
        health.note_failure(root, tool, error.kind, error.message)
    except Exception as error:
        health.note_failure(root, tool, "internal", f"a fault in agent-sidecar: {error!r}")


def _read_payload() -> bytes:
    data = sys.stdin.buffer.read(_MAX_PAYLOAD_BYTES + 1)
    if len(data) > _MAX_PAYLOAD_BYTES:
        raise payloads.BadPayload(f"it is over {_MAX_PAYLOAD_BYTES // 2**20} MiB")
    return data


def _give_up(tool: str, root: Path) -> None:
    try:
        from ..support import processes

        cause = f"the hook gave up after {DEADLINE_SECONDS} s: a lock was held, or git was slow"
        health.note_failure(root, tool, "deadline", cause)
        processes.kill_children()
    finally:
        os._exit(0)


def _act(tool: str, root: Path, told: Told, began: int) -> None:
    from ..captured import turns
    from ..sessions.storage import Storage
    from ..store import bookmarks
    from ..store.failures import as_sidecar_errors
    from ..support import locks, processes

    locks.PATIENCE_SECONDS = DEADLINE_SECONDS // 2  # so that a held lock is named as the cause
    storage, session = Storage(root, tool), bookmarks.session_of(tool, told.session)
    try:
        with as_sidecar_errors():
            if told.moment == "prompt":
                prompt = turns.Prompt(
                    tool=tool,
                    session=told.session,
                    cwd=told.cwd,
                    text=told.prompt,
                    turn=told.turn,
                    transcript=told.transcript,
                    process=processes.of_caller(),
                    at=began,
                )
                begun = turns.begin(storage, prompt)
                if begun.has_notice and (said := turns.take_notice(storage, session)):
                    os.write(1, payloads.for_model(tool, said).encode(errors="replace") + b"\n")
                if begun.failure:
                    raise begun.failure
                health.note_capture(root, tool)
            elif storage.data_dir.exists(session):
                try:
                    if told.moment == "stop":
                        turns.end(storage, session, turn=told.turn, transcript=told.transcript)
                    else:
                        turns.leave(storage, session)
                finally:
                    _follow_up(tool, root, session)
    finally:
        storage.close()


def _follow_up(tool: str, root: Path, session: str) -> None:
    """The transcript is read by a process of its own, for which no agent waits."""
    import subprocess

    subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.following_up", tool, root, session],
        cwd=root,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        # With no console at all, each program that it starts on Windows would open a window.
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
