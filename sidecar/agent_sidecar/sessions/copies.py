"""Forks and plain copies. Each is built under a temporary name, so it is whole or absent."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, Forked, SidecarError

from ..store import history, session_file, summary
from ..store.summary import Summary
from ..support import files
from ..support.task import Task
from .data_dir import ATTACHMENTS, DATABASE
from .host import Host


def fork(
    host: Host,
    task: Task,
    source: str,
    target: str,
    through_turn: str | None,
    wanted_ids: Mapping[str, str],
) -> Forked:
    with host.sessions.borrowed(source), host.data_dir.new_folder(target) as folder:
        task.step("copying the database", 0)
        with (
            host.sessions.connection(source) as original,
            session_file.draft(folder / DATABASE, original) as db,
        ):
            task.step("cutting and renaming turns", 0.3)
            mapping = history.cut_for_fork(db, through_turn, wanted_ids)
            parent = summary.read(db)
            title = parent.title and f"{parent.title} (fork)"
            summary.write(
                db, Summary(id=target, title=title, cwd=parent.cwd, host=host.name, parent=source)
            )
        task.step("copying attachments", 0.7)
        _copy_attachments(host.data_dir.folder(source) / ATTACHMENTS, folder / ATTACHMENTS)
        task.step("syncing", 0.9)
    return Forked(session=target, turn_id_mapping=mapping)


def vacuum_into(host: Host, task: Task, session: str, target: Path) -> None:
    exists = SidecarError(ErrorKind.ALREADY_EXISTS, f"{target} already exists")
    if os.path.lexists(target):
        raise exists
    if not target.parent.is_dir():
        raise SidecarError(ErrorKind.IO_ERROR, f"there is no folder {target.parent}")
    try:
        with host.sessions.borrowed(session), files.new_file(target) as draft:
            task.step("copying the database", 0)
            with host.sessions.connection(session) as db:
                session_file.vacuum_into(db, draft)
            task.step("syncing", 0.9)
    except FileExistsError:
        raise exists from None


def _copy_attachments(source: Path, target: Path) -> None:
    for path in files.files_under(source):
        copy = target / path.relative_to(source)
        files.make_folder(copy.parent, durable=False)
        try:
            shutil.copyfile(path, copy)
        except FileNotFoundError:  # another process deleted it just now
            continue
        copy.chmod(0o600)
