"""Which turns and which folder a diff or a rewind is about."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..sessions.storage import Storage
from ..store import captures, checkpoints, file_edits, summary, turns
from ..store.database import Database
from ..workspace.edits import local_path
from ..workspace.objects import Objects

END = 2**62


def position_of(db: Database, turn_id: str) -> int:
    if (position := turns.find_loosely(db, turn_id)) is None and (
        position := turns.find(db, captures.turn_of(db, turn_id) or turn_id)
    ) is None:
        raise SidecarError(ErrorKind.TURN_NOT_FOUND, f"the session has no turn {turn_id[:200]!r}")
    return position


def workspace_of(db: Database, given: str | None) -> Path | None:
    captured = [checkpoint.workspace for checkpoint in checkpoints.of_turns(db)]
    for folder in (given, *captured[-1:], summary.read(db).cwd):
        if folder and os.path.isabs(folder):
            with suppress(ValueError):  # a cwd is any string
                return Path(os.path.realpath(folder))
    with suppress(ValueError):
        edited = [local_path(path) for path in file_edits.paths_since(db, None)]
        shared = os.path.commonpath([path.parent for path in edited if path.is_absolute()])
        return Path(os.path.realpath(shared))
    return None


def require_workspace(db: Database, given: str | None) -> Path | None:
    """None only where the session has changed no file."""
    workspace = workspace_of(db, given)
    if workspace is None and file_edits.paths_since(db, None):
        message = "params.workspace: required, since the session's edits have relative paths"
        raise SidecarError(ErrorKind.INVALID_PARAMS, message)
    return workspace


@contextmanager
def objects_of(storage: Storage, db: Database, workspace: Path) -> Iterator[Objects]:
    every = checkpoints.of_turns(db)
    captured = [found for found in every if found.workspace == str(workspace)]
    if every and not captured and _has_left(storage, Path(every[-1].workspace)):
        captured = [found for found in every if found.workspace == every[-1].workspace]
    if every and not captured:
        message = f"params.workspace: the session's checkpoints are of {every[-1].workspace}"
        raise SidecarError(ErrorKind.INVALID_PARAMS, message)
    with (
        storage.data_dir.presence.scratch() as scratch,
        closing(Objects(captured, storage.data_dir.root, scratch)) as objects,
    ):
        yield objects


def _has_left(storage: Storage, workspace: Path) -> bool:
    """Whether another folder may stand in: this one has gone, or is a snapshot's unpacked copy."""
    return not workspace.exists() or workspace.is_relative_to(storage.data_dir.root.resolve())
