"""A saved state: the workspace's files before and after a step, and the rows that it changed.

The file has a session's tables. Of the conversation at its moment, it holds what changed from then
until the next state was saved. The rest is in the later states or the session, never in an earlier
one. A state without `undo_tables`, as the first release wrote them, holds the whole conversation.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..support.files import create_file
from . import bookmarks, children, contents, conversation_rows, migrations, side_data, summary
from .conversation_rows import KEYS, Keys
from .database import Database
from .turn_rewriting import HAS_TRANSITIONS

Side = tuple[int, bytes]
"""The mode and bytes of a file, link or folder."""

_SCHEMA = """
    -- `came_after` is the session's `last_undo` when this state was saved.
    CREATE TABLE undo (description TEXT, workspace TEXT, conversation INT, came_after TEXT);
    CREATE TABLE undo_files (path TEXT, before_mode INT, before INT, after_mode INT, after INT);
    CREATE TABLE undo_lists_folders (unused INT); -- absent from the states of the first form
    -- The highest key and the number of rows that each table of the conversation had.
    CREATE TABLE undo_tables (name TEXT, last_key INT, total INT);
    -- The keys that this state answers for. One that has no row here had none at that moment.
    CREATE TABLE undo_keys (name TEXT, first INT, last INT);
"""
# A row may be saved without its turn.
_NOT_IN_A_STATE = re.compile(r"--.*|REFERENCES turns ON DELETE (CASCADE|SET NULL)")
# Without these, deleting contents from a large state would take quadratic time.
_INDEXES = """
    CREATE INDEX IF NOT EXISTS contents_by_base ON contents (base);
    CREATE INDEX IF NOT EXISTS file_edits_by_before ON file_edits (before);
    CREATE INDEX IF NOT EXISTS file_edits_by_after ON file_edits (after);
    CREATE INDEX IF NOT EXISTS event_strings_by_content ON event_strings (content);
"""
_CONTENTS_WORTH_INDEXES = 256
_PAGE_BYTES = 512  # each table takes a page at least


class About(NamedTuple):
    description: str
    workspace: str | None
    conversation: bool


class Saved(NamedTuple):
    """A side is a mode and a content, or None for an absent file."""

    path: str
    before: tuple[int, int] | None
    after: tuple[int, int] | None


@contextmanager
def draft(path: Path, about: About, session: Database | None) -> Iterator[Database]:
    """Build a state that no one else sees yet. The caller syncs it."""
    create_file(path)
    path.write_bytes(_empty_state())
    with Database(path) as saved:
        saved.script("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")
        with saved.transaction(write=True):
            came_after = session and summary.last_undo(session)
            saved.run("INSERT INTO undo VALUES (?, ?, ?, ?)", *about, came_after)
            if session and about.conversation:
                _note_moment(saved, session)
            yield saved
        saved.script("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL")


@cache
def _empty_state() -> bytes:
    """A session's tables and triggers, in as few pages as will do."""
    with Database(None, create=True) as session, Database(None, create=True) as saved:
        migrations.migrate(session)
        session.script(_SCHEMA)
        saved.script(
            f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA user_version = {migrations.VERSION};"
            f" PRAGMA application_id = {migrations.APPLICATION_ID}"
        )
        for sql in session.column("SELECT sql FROM sqlite_schema WHERE type != 'index'"):
            saved.script(" ".join(_NOT_IN_A_STATE.sub("", sql).split()))
        return saved.connection.serialize("main")


def _note_moment(saved: Database, session: Database) -> None:
    for table in KEYS:
        extent = conversation_rows.last_key(session, table), conversation_rows.count(session, table)
        saved.run("INSERT INTO undo_tables VALUES (?, ?, ?)", table, *extent)
    columns = "id, created_at, updated_at, last_sequence"
    for row in session.run(f"SELECT {columns} FROM session"):
        saved.run(f"INSERT INTO session ({columns}) VALUES (?, ?, ?, ?)", *row)
    for child in children.list_all(session):
        children.put(saved, child)
    for key in (HAS_TRANSITIONS, bookmarks.KEY):
        if value := side_data.metadata(session, key):
            side_data.set_metadata(saved, key, value)
    if bookmarks.is_transcript(summary.read(session)) and not side_data.metadata(
        session, bookmarks.KEY
    ):  # then the first and last imported message alone tell an import how far it had read
        query = "SELECT sequence, {}(at) FROM events WHERE type = 'message' AND id LIKE '%/%'"
        ends = {session.value(query.format(end)) for end in ("min", "max")} - {None}
        add_rows(saved, session, {"events": ends})


def add_rows(saved: Database, session: Database, changing: Keys) -> None:
    """Save what `session` has under these keys, where the state still relies on it for them."""
    if not (new := _lacking(saved, changing)):
        return
    conversation_rows.copy(session, saved, new)
    for table, keys in new.items():
        firsts = sorted(key for key in keys if key - 1 not in keys)
        lasts = sorted(key for key in keys if key + 1 not in keys)
        for span in zip(firsts, lasts, strict=True):
            saved.run("INSERT INTO undo_keys VALUES (?, ?, ?)", table, *span)
    if conversation_rows.count(saved, "contents") >= _CONTENTS_WORTH_INDEXES:
        saved.script(_INDEXES)


def make_whole(saved: Database, session: Database) -> None:
    """Save the rest of the conversation too, so that the state relies on nothing else."""
    add_rows(saved, session, {table: conversation_rows.keys(session, table) for table in KEYS})
    saved.run("DELETE FROM undo_keys")
    saved.run("DELETE FROM undo_tables")


def _lacking(saved: Database, among: Keys) -> Keys:
    """The keys for which the state relies on what came after it. No table is given empty."""
    found = {}
    for table, last in last_keys(saved).items():
        keys = {key for key in among.get(table, ()) if key <= last}
        if keys and (keys := keys - own_keys(saved, table, min(keys))):
            found[table] = keys
    return found


def own_keys(saved: Database, table: str, least: int = 0) -> set[int]:
    query = "SELECT max(first, ?2), last FROM undo_keys WHERE name = ?1 AND last >= ?2"
    return {key for first, last in saved.run(query, table, least) for key in range(first, last + 1)}


def last_keys(saved: Database) -> dict[str, int]:
    """Empty for a state that holds the whole conversation, or none of it."""
    return _of_tables(saved, "last_key")


def totals(saved: Database) -> dict[str, int]:
    return _of_tables(saved, "total")


def _of_tables(saved: Database, column: str) -> dict[str, int]:
    query = f"SELECT name, {column} FROM undo_tables"
    return dict(saved.rows(query)) if saved.has_table("undo_tables") else {}


def came_after(saved: Database) -> str | None:
    return saved.string("SELECT came_after FROM undo") if saved.has_table("undo_tables") else None


def add_file(saved: Database, path: str, before: Side | None, after: Side | None) -> None:
    earlier = None
    values: list[int | None] = []
    for side in (before, after):
        if side is None:
            values += None, None
        else:
            earlier = contents.put(saved, side[1], earlier)
            values += side[0], earlier.id
    saved.run("INSERT INTO undo_files VALUES (?, ?, ?, ?, ?)", path, *values)


def about(saved: Database) -> About:
    [row] = saved.rows("SELECT description, workspace, conversation FROM undo")
    return About(*row)


def lists_folders(saved: Database) -> bool:
    """Whether the folders that came and went are among its files."""
    return saved.has_table("undo_lists_folders")


def files(saved: Database) -> Iterator[Saved]:
    """Sorted by path, so a folder comes before what is in it."""
    for path, old_mode, old, new_mode, new in sorted(saved.rows("SELECT * FROM undo_files")):
        yield Saved(path, old and (old_mode, old), new and (new_mode, new))


def erased_paths(saved: Database) -> list[str]:
    """The files whose contents a saved state has lost."""
    return saved.column("SELECT path FROM undo_erased") if saved.has_table("undo_erased") else []
