"""Hanging imported forks and subagents under their parents, whichever is imported first."""

import attrs

from ...sessions import family
from ...sessions.storage import Storage
from ...store import bookmarks, children, summary
from ...store.database import Database
from ..format import Facts


def link(storage: Storage, session: str) -> bool:
    """Complete a session's summary from its parent's. False if it has a parent that is not here."""
    with storage.data_dir.reading(session) as (_, own):
        pass
    if own.parent is None:
        return True
    if not storage.data_dir.exists(own.parent):
        return False
    with storage.data_dir.reading(own.parent) as (db, parent):
        told = _told_of(db, parent.id, session)
        is_listed = own.kind != "child" or session in children.ids(db)
    if any(ancestor.id == session for ancestor in family.line_from(storage, parent.id)):
        return True
    wanted = family.descendant(parent, own, own.kind)
    facts = {name: getattr(wanted, name) for name in ("root", "depth", "cwd", "model", "provider")}
    facts |= {name: one for name, one in told.items() if name != "title" and not getattr(own, name)}
    if attrs.evolve(own, **facts) != own or told.get("title", own.title) != own.title:
        with storage.writing_quietly(session) as db:
            summary.update(db, **facts)
            _give_title(db, session, told.get("title"))
    if not is_listed:
        with storage.writing_quietly(parent.id) as db:
            children.add(db, session)
    return True


def _told_of(db: Database, parent: str, child: str) -> Facts:
    mark = bookmarks.read(db, parent)
    told: dict[str, Facts] = mark.progress.get("subagents", {}) if mark else {}
    return told.get(child, {})


def _give_title(db: Database, session: str, title: str | None) -> None:
    """The parent's words for the job outrank the task's first words, but not the user's own."""
    mark = bookmarks.read(db, session)
    if title and mark and not mark.progress["titles"].keys() & {"named", "generated"}:
        mark.progress["titles"]["generated"] = title
        if summary.read(db).title in (None, mark.progress["stored_title"]):
            summary.update(db, title=title)
            mark.progress["stored_title"] = title
        bookmarks.write(db, mark)
