"""Forks and plain copies. Each is built under a temporary name, so it is whole or absent."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import attrs

from agent_sidecar_protocol import ErrorKind, Forked, ForkPayload, SidecarError

from ..store import (
    appending,
    bookmarks,
    checkpoints,
    children,
    events,
    fork_file,
    rewinds,
    session_file,
    summary,
    turn_rewriting,
)
from ..store.database import Database
from ..store.summary import Summary
from ..support import cloning, files
from ..support.layout import ATTACHMENTS, DATABASE
from ..support.task import Task
from . import family, subagents
from .storage import Storage


class UnfinishedFork(NamedTuple):
    """A fork that is complete, but not yet a session."""

    folder: Path
    turn_id_mapping: dict[str, str]
    on_failure: ExitStack


def fork(
    storage: Storage,
    task: Task,
    source: str,
    wanted: Summary,
    through_turn: str | None,
    wanted_ids: Mapping[str, str],
    on_cut: Callable[[Database], None] = lambda _: None,
) -> Forked:
    with forking(storage, task, source, wanted, through_turn, wanted_ids, on_cut) as draft:
        return Forked(session=wanted.id, turn_id_mapping=draft.turn_id_mapping)


@contextmanager
def forking(
    storage: Storage,
    task: Task,
    source: str,
    wanted: Summary,
    through_turn: str | None,
    wanted_ids: Mapping[str, str],
    on_cut: Callable[[Database], None] = lambda _: None,
) -> Iterator[UnfinishedFork]:
    """`on_cut` sees the copy while its events still have the source's numbers."""
    with (
        storage.sessions.borrowed(source),
        _undoing_on_failure() as on_failure,
        storage.data_dir.new_folder(wanted.id) as folder,
    ):
        family.refuse_cycle(storage, source, wanted.id)
        task.step("copying the database", 0)
        with (
            storage.sessions.connection(source) as original,
            fork_file.draft(folder / DATABASE, original, through_turn) as (db, source_events),
        ):
            task.step("cutting and renaming turns", 0.3)
            mapping = turn_rewriting.cut_for_fork(db, through_turn, wanted_ids)
            if wanted.kind != "child":  # or each new subagent would read all the earlier ones
                children.mark_left_behind(db, subagents.turns_worked_in(storage, original))
            on_cut(db)
            _record_origin(db, source, wanted, source_events)
            if checkpoints.last_number(db):
                from .checkpoint_refs import give_to_fork  # few forks need the code for git

                give_to_fork(storage.data_dir.root, db, wanted.id, on_failure)
        task.step("copying attachments", 0.7)
        copy_attachments(storage.data_dir.folder(source) / ATTACHMENTS, folder / ATTACHMENTS)
        yield UnfinishedFork(folder, mapping, on_failure)
        task.step("syncing", 0.9)


@contextmanager
def _undoing_on_failure() -> Iterator[ExitStack]:
    with ExitStack() as steps:
        yield steps
        steps.pop_all()


def _record_origin(db: Database, source: str, wanted: Summary, source_events: int) -> None:
    forked_from = max(events.newest(db, None, 1), default=0)
    fork_file.renumber_events(db)
    origin = ForkPayload(
        parentSessionId=source,
        parentEventCount=source_events,
        copiedEventCount=events.last_sequence(db),
        forkedFromSequence=forked_from,
    )
    appending.add(db, "session_fork", origin)
    parent = attrs.evolve(summary.read(db), id=source)
    # A subagent's parent is the session that called it, whichever thread it begins with.
    summary.write(
        db, wanted if wanted.kind == "child" else family.descendant(parent, wanted, "fork")
    )
    children.forget_all(db)
    bookmarks.forget(db)
    rewinds.forget(db)


def vacuum_into(storage: Storage, task: Task, session: str, target: Path) -> None:
    with copy_file(storage, task, session, target) as draft:
        task.step("copying the database", 0)
        with storage.sessions.connection(session) as db:
            session_file.vacuum_into(db, draft)


@contextmanager
def copy_file(storage: Storage, task: Task, session: str, target: Path) -> Iterator[Path]:
    """Yield an empty file to fill while the session is open. It becomes `target`, a new file."""
    exists = SidecarError(ErrorKind.ALREADY_EXISTS, f"{target} already exists")
    if os.path.lexists(target):
        raise exists
    if not target.parent.is_dir():
        raise SidecarError(ErrorKind.IO_ERROR, f"there is no folder {target.parent}")
    try:
        with (
            storage.sessions.borrowed(session),
            storage.data_dir.presence.draft_beside(target) as draft,
            files.new_file(target, draft),
        ):
            yield draft
            task.step("syncing", 0.9)
    except FileExistsError:
        raise exists from None


def copy_attachments(source: Path, target: Path) -> None:
    for path in files.files_under(source):
        copy = target / path.relative_to(source)
        files.make_folder(copy.parent, durable=False)
        with suppress(FileNotFoundError):  # another process deleted it just now
            cloning.clone_or_copy(path, copy)
