"""What a stop hook leaves to a process of its own: reading the transcript, and daily upkeep."""

import sys
import time
from contextlib import closing
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..captured import expiry, health, reading
from ..history import turn_state
from ..sessions.storage import Storage
from ..store.failures import as_sidecar_errors
from ..support import layout

_PAUSES = (0, 0.3, 1, 3)
"""An agent may write its last reply only after its stop hook has returned."""
_DAY_SECONDS = 24 * 3600


def follow_up(tool: str, root: Path, session: str) -> None:
    try:
        with as_sidecar_errors(), closing(Storage(root, tool)) as storage:
            _read_to_the_end(storage, session)
            if _is_upkeep_due(root):
                expiry.free_old(storage)
    except SidecarError as error:
        if error.kind is not ErrorKind.SESSION_NOT_FOUND:
            cause = f"the transcript could not be read: {error.message}"
            health.note_failure(root, tool, error.kind, cause)


def _read_to_the_end(storage: Storage, session: str) -> None:
    for pause in _PAUSES:
        time.sleep(pause)
        reading.catch_up(storage, session)
        with storage.data_dir.reading(session) as (db, _):
            if pause and turn_state.recorded_end(db):
                return


def _is_upkeep_due(root: Path) -> bool:
    stamp = layout.HOOK_HEALTH.at(root) / "upkeep"
    if not stamp.parent.is_dir():
        return False
    if stamp.exists() and abs(time.time() - stamp.stat().st_mtime) < _DAY_SECONDS:
        return False
    stamp.touch(0o600)
    return True


if __name__ == "__main__":
    follow_up(sys.argv[1], Path(sys.argv[2]), sys.argv[3])
