"""Finding the work of other sessions in the files that a rewind is about to change."""

import itertools
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path

from agent_sidecar_protocol import SidecarError

from ..sessions import cataloguing, family
from ..sessions.storage import Storage
from ..store import catalogue, checkpoints, file_edits
from ..store.checkpoints import Stored
from ..store.database import Database
from ..store.failures import as_sidecar_errors
from ..store.summary import Summary
from ..workspace import pictures
from ..workspace.edits import relative_to
from ..workspace.objects import Objects
from ..workspace.pictures import Picture
from ..workspace.steps import Step


def who_changed(
    storage: Storage,
    session: str,
    workspace: Path,
    runs: Mapping[str, list[Step]],
    shared: Collection[str],
) -> dict[str, str]:
    """Which other session changed each path since its first step. Our subagents are no others.

    `shared` are our own checkpoints' commits, which a fork has in common with its source.
    """
    if not runs:
        return {}
    earliest = min(run[0].since for run in runs.values())
    live = storage.data_dir.presence.live_tokens()

    def candidates(db: Database) -> set[str]:
        own = {member.id for member in family.members(db, [session], with_forks=False)}
        at_work = (one.summary for one in catalogue.owned(db) if one.summary.owner in live)
        return {*catalogue.written_since(db, earliest), *(one.id for one in at_work)} - own

    # A subagent works within its parent's turn, so the parent's checkpoints hold its work too.
    children = itertools.takewhile(
        lambda one: one.kind == "child", family.line_from(storage, session)
    )
    above = {child.parent for child in children}
    found: dict[str, str] = {}
    for other in sorted(cataloguing.query(storage, candidates)):
        rows: list[Stored] = []
        with (
            suppress(SidecarError),
            as_sidecar_errors(),
            storage.data_dir.reading(other) as (db, about),
        ):
            found |= dict.fromkeys(_edited(db, about, workspace, runs, earliest), other)
            rows = checkpoints.of_turns(db) if other not in above else []
        for place in {Path(row.workspace) for row in rows}:
            if place.is_relative_to(workspace) or workspace.is_relative_to(place):
                theirs = [row for row in rows if Path(row.workspace) == place]
                work = _captured(storage, about, theirs, earliest, shared, about.owner in live)
                for path, start, end in work:
                    ours = relative_to(workspace, str(place / path)) or ""
                    if ours in runs and _overlaps(runs[ours], start, end):
                        found[ours] = other
    return found


def _edited(
    db: Database, about: Summary, workspace: Path, runs: Mapping[str, list[Step]], earliest: int
) -> Iterator[str]:
    # What a fork inherited is older than the fork.
    for given, at in file_edits.paths_since(db, max(earliest, about.created_at)).items():
        path = relative_to(workspace, given, Path(about.cwd) if about.cwd else None)
        if path and path in runs and at >= runs[path][0].since:
            yield path


def _captured(
    storage: Storage,
    about: Summary,
    rows: list[Stored],
    earliest: int,
    shared: Collection[str],
    is_running: bool,
) -> Iterator[tuple[str, int, int]]:
    """Each path that changed in a checkpointed turn, with that turn's start and end times."""
    with (
        storage.data_dir.presence.scratch() as scratch,
        closing(Objects(rows, storage.data_dir.root, scratch)) as objects,
    ):
        for old, new in itertools.zip_longest(rows, rows[1:]):
            if new is None:
                end = pictures.NOW if is_running else about.updated_at
                is_work = old.at == "start" and old.commit not in shared
            else:
                end = new.created_at
                is_idle = old.at == "end" and new.at == "start"
                is_work = not is_idle and new.commit not in shared
            is_inherited = (new or old).created_at < about.created_at
            if not is_work or is_inherited or end < earliest:
                continue
            if not all(row.commit in objects.existing for row in (old, new) if row):
                continue
            before = Picture(objects, old, with_ignored=True)
            if new:
                after = Picture(objects, new, with_ignored=True)
            else:
                after = Picture.of_present(objects, Path(old.workspace), old, with_ignored=True)
            # Without a start checkpoint, only its end shows that it was at work.
            start = old.created_at if old.at == "start" else end
            yield from ((path, start, end) for path in pictures.changes(objects, before, after))


def _overlaps(run: list[Step], start: int, end: int) -> bool:
    """Whether another session's turn came after our first step, and could have made what it saw."""
    if end < run[0].since:
        return False
    during = [step for step in run if step.since <= end and start <= step.until]
    if during:
        return not all(step.is_explained for step in during)
    return start < end
