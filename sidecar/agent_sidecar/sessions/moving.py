"""Making history follow a project folder that was moved."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, MoveSessions, SidecarError

from ..store import catalogue, relocation, session_file
from ..support.task import Task
from ..workspace.edits import local_path
from . import cataloguing
from .data_dir import UNDO
from .host import Host


def move(host: Host, task: Task, request: MoveSessions) -> list[str]:
    """Each session moves in one transaction, and the same call finishes an interrupted run."""
    moved = mover(request.from_path, request.to_path)
    sessions = [entry.summary for entry in cataloguing.query(host, catalogue.everything)]
    candidates = [one.id for one in sessions if one.cwd is None or moved(one.cwd) != one.cwd]
    task.step("moving sessions", 0)
    found = []
    for session in sorted(candidates):
        with host.data_dir.reading(session) as (db, _):
            if not relocation.pending(db, moved):
                continue
        found.append(session)
        if not request.dry_run:
            _move_one(host, session, moved)
    return found


def mover(old: str, new: str) -> Callable[[str], str]:
    """Maps a path or file URI under `old` to its place under `new`, and leaves others alone."""
    sources, target = (
        {Path(os.path.normpath(old)), Path(os.path.realpath(old))},
        Path(os.path.realpath(new)),
    )
    sources.discard(target)  # a link may have been left behind
    if any(target.is_relative_to(source) for source in sources):
        raise SidecarError(ErrorKind.INVALID_PARAMS, "params.toPath: it lies inside fromPath")

    def moved(given: str) -> str:
        for source in sources:
            with suppress(ValueError):
                path = target / local_path(given).relative_to(source)
                return path.as_uri() if given.startswith("file:/") else str(path)
        return given

    return moved


def _move_one(host: Host, session: str, moved: Callable[[str], str]) -> None:
    with host.amending(session) as db:
        for path in (host.data_dir.folder(session) / UNDO).glob("*.db"):
            with session_file.connect(path) as saved, saved.transaction(write=True):
                relocation.relocate(saved, moved)
        relocation.relocate(db, moved)
