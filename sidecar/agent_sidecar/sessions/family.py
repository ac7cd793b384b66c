"""Parents, forks and children."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import attrs

from agent_sidecar_protocol import (
    ErrorKind,
    SessionKind,
    SessionTree,
    SidecarError,
    UnreadableSession,
    disk_name,
)

from ..store import catalogue
from ..store.catalogue import Entry
from ..store.database import Database
from ..store.failures import as_sidecar_errors
from ..store.summary import Summary
from . import cataloguing, listing
from .storage import Storage


class Member(NamedTuple):
    """One session in a family tree.

    `entry` is None for a child whose file is missing or damaged.
    """

    id: str
    parent: str | None
    level: int
    entry: Entry | None


def descendant(parent: Summary, wanted: Summary, kind: SessionKind) -> Summary:
    title = wanted.title
    if kind == "fork" and not title:
        title = parent.title and f"{parent.title} (fork)"
    return attrs.evolve(
        wanted,
        kind=kind,
        parent=parent.id,
        root=parent.root or parent.id,
        depth=parent.depth + (kind == "child"),
        title=title,
        cwd=wanted.cwd or parent.cwd,
        model=wanted.model or parent.model,
        provider=wanted.provider or parent.provider,
    )


def line_from(storage: Storage, session: str) -> Iterator[Summary]:
    """A session and its ancestors, as far up as they can be read."""
    seen = set()
    current: str | None = session
    while current is not None and current not in seen:
        seen.add(current)
        try:
            with as_sidecar_errors(), storage.data_dir.reading(current) as (_, found):
                current = found.parent
        except SidecarError:
            return
        yield found


def refuse_cycle(storage: Storage, parent: str, new: str) -> None:
    """One would arise from giving a new session the id of a deleted ancestor."""
    if any(ancestor.parent == new for ancestor in line_from(storage, parent)):
        raise SidecarError(ErrorKind.CONFLICT, f"session {new!r} would be its own ancestor")


def tree(storage: Storage, session: str) -> SessionTree:
    with storage.data_dir.reading(session):
        pass  # for its error, which the catalogue would not give

    def read(db: Database) -> SessionTree:
        found, problems = members(db, [session], with_forks=True), catalogue.problems(db)
        lost = {member.id: disk_name(member.id) for member in found if member.entry is None}
        missing = ErrorKind.SESSION_NOT_FOUND.value
        return SessionTree(
            sessions=listing.describe(storage, [member.entry for member in found if member.entry]),
            unreadable=[
                UnreadableSession(folder=folder, session=child, kind=problems.get(folder, missing))
                for child, folder in lost.items()
            ],
        )

    return cataloguing.query(storage, read)


def children_of_any(storage: Storage, known: Collection[str]) -> list[str]:
    """Those of the known sessions and of the open ones, at every depth."""

    def read(db: Database) -> list[str]:
        opened = storage.data_dir.presence.open_by_the_living()
        roots = {*known, *catalogue.ids(db, opened)}
        return [member.id for member in members(db, roots, with_forks=False) if member.level]

    return cataloguing.query(storage, read)


def members(db: Database, roots: Collection[str], *, with_forks: bool) -> list[Member]:
    """The roots and their descendants, level by level, from the catalogue."""
    found = [Member(root, None, 0, catalogue.get(db, root)) for root in roots]
    seen = set(roots)
    for member in found:  # grows as it is walked
        offspring: dict[str, Entry | None] = {
            entry.summary.id: entry
            for entry in catalogue.offspring(db, member.id)
            if (with_forks or entry.summary.kind == "child") and _descends(entry, member.entry)
        }
        recorded = member.entry.children if member.entry else []
        offspring |= {child: None for child in recorded if catalogue.get(db, child) is None}
        for child, entry in offspring.items():
            if child not in seen:
                seen.add(child)
                found.append(Member(child, member.id, member.level + 1, entry))
    return found


def top_of(db: Database, entry: Entry) -> Entry:
    """The nearest session, going up, that is no child or has lost its parent."""
    seen = {entry.summary.id}
    while entry.summary.kind == "child" and (parent_id := entry.summary.parent) not in seen:
        if parent_id is None or (parent := catalogue.get(db, parent_id)) is None:
            break
        if not _descends(entry, parent):
            break
        seen.add(parent_id)
        entry = parent
    return entry


def _descends(entry: Entry, parent: Entry | None) -> bool:
    """Not from a newer session that took the id of its deleted parent."""
    if parent is None or entry.summary.id in parent.children:
        return True
    return entry.summary.created_at >= parent.summary.created_at
