"""A saved state: a copy of the session's file, with the workspace's files before and after."""

from collections.abc import Iterator
from typing import NamedTuple

from . import bookmarks, children, contents, events, side_data
from .database import Database
from .turn_rewriting import HAS_TRANSITIONS

Side = tuple[int, bytes]
"""The mode and bytes of a file, link or folder."""

_SCHEMA = """
    CREATE TABLE undo (description TEXT, workspace TEXT, conversation INT, last_content INT);
    CREATE TABLE undo_files (path TEXT, before_mode INT, before INT, after_mode INT, after INT);
    CREATE TABLE undo_lists_folders (unused INT); -- absent from the states of the first form
"""
# Each after those that it points at.
_CONVERSATION = ("turns", "turn_data", "local_turns", "file_edits", "events", "event_strings")


class About(NamedTuple):
    description: str
    workspace: str | None
    conversation: bool


class Saved(NamedTuple):
    """A side is a mode and a content, or None for an absent file."""

    path: str
    before: tuple[int, int] | None
    after: tuple[int, int] | None


def begin(saved: Database, about: About) -> None:
    saved.script(_SCHEMA)
    saved.run("INSERT INTO undo VALUES (?, ?, ?, (SELECT max(id) FROM contents))", *about)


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
    return bool(saved.value("SELECT 1 FROM sqlite_schema WHERE name = 'undo_lists_folders'"))


def files(saved: Database) -> Iterator[Saved]:
    """Sorted by path, so a folder comes before what is in it."""
    for path, old_mode, old, new_mode, new in sorted(saved.rows("SELECT * FROM undo_files")):
        yield Saved(path, old and (old_mode, old), new and (new_mode, new))


def restore_conversation(db: Database, saved: Database) -> None:
    """Events get their old numbers back, and new ones go on from the highest ever given out."""
    tombstone = events.last(db, events.TOMBSTONE, after=events.last_sequence(saved))
    for table in (*reversed(_CONVERSATION), "contents", "released_contents"):
        db.run(f"DELETE FROM {table}")
    _copy(db, saved, "contents", "WHERE id <= (SELECT last_content FROM undo) ORDER BY id")
    for table in _CONVERSATION:
        _copy(db, saved, table)
    for turn, commit in saved.rows('SELECT turn, "commit" FROM checkpoints WHERE turn IS NOT NULL'):
        db.run('UPDATE checkpoints SET turn = ? WHERE "commit" = ?', turn, commit)
    for child in children.ids(db):  # those made since were started by turns that now go
        children.mark_rewound(db, child)
    for record in children.list_all(saved):
        children.put(db, record)
    if flag := side_data.metadata(saved, HAS_TRANSITIONS):
        side_data.set_metadata(db, HAS_TRANSITIONS, flag)
    bookmarks.forget(db)  # how far the sources were read goes with the conversation
    if bookmark := side_data.metadata(saved, bookmarks.KEY):
        side_data.set_metadata(db, bookmarks.KEY, bookmark)
    if tombstone:
        events.add(db, tombstone.type, tombstone.payload)


def _copy(db: Database, saved: Database, table: str, condition: str = "") -> None:
    for row in saved.run(f"SELECT * FROM {table} {condition}"):
        db.run(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", *row)
