"""Copying out what has survived in a damaged session's file."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import apsw

from agent_sidecar_protocol import SidecarError

from .. import contents, events
from ..database import Database, Row

_DAMAGE = (apsw.CorruptError, apsw.NotADBError, UnicodeDecodeError)
_SINGLE_STEPS = 2000
_DOUBLING_STEPS = 40


def salvage(db: Database, damaged_copy: Path) -> bool:
    """Fill a new, empty file. Returns whether anything could be read."""
    db.script("PRAGMA defer_foreign_keys = ON")
    before = db.changes
    with suppress(*_DAMAGE), Database(damaged_copy) as source:
        source.script("PRAGMA writable_schema = ON")  # lets a file that was cut short be read
        for table in db.column("SELECT name FROM sqlite_schema WHERE type = 'table'"):
            columns = [
                name for name in db.column_names(table) if name in source.column_names(table)
            ]
            names, places = ", ".join(f'"{c}"' for c in columns), ", ".join("?" * len(columns))
            for row in _surviving_rows(source, table, names) if columns else ():
                with suppress(apsw.MismatchError):
                    db.run(f"INSERT OR IGNORE INTO {table} ({names}) VALUES ({places})", *row)
    found_any = db.changes > before
    _mend(db)
    return found_any


def _surviving_rows(source: Database, table: str, names: str) -> Iterator[Row]:
    """After a damaged page, seek past it: one row at a time at first, then ever further."""
    if source.value("SELECT wr FROM pragma_table_list(?)", table):  # it has no rowid to seek by
        with suppress(*_DAMAGE):
            yield from source.run(f"SELECT {names} FROM {table}")
        return
    # Not `>`: that seeks to the row before, which may be the last of the damaged page.
    query = f"SELECT rowid, {names} FROM {table} WHERE rowid >= ? ORDER BY rowid"
    wanted, misses = 1, 0
    while misses < _SINGLE_STEPS + _DOUBLING_STEPS and wanted <= events.END:
        try:
            for rowid, *row in source.run(query, wanted):
                if rowid >= wanted:  # a damaged tree can lead backwards
                    wanted, misses = rowid + 1, 0
                yield tuple(row)
            return
        except _DAMAGE:
            wanted += 2 ** max(misses - _SINGLE_STEPS, 0)
            misses += 1


def _mend(db: Database) -> None:
    """Make what was copied consistent: drop what cannot be read, and stand in for lost turns."""
    for content in db.column("SELECT id FROM contents ORDER BY id"):
        try:
            contents.read(db, content)
        except (SidecarError, TypeError):
            db.run("DELETE FROM contents WHERE id = ?", content)
    db.script(
        """
        UPDATE contents SET base = NULL WHERE base NOT IN (SELECT id FROM contents);
        UPDATE file_edits SET before = NULL WHERE before NOT IN (SELECT id FROM contents);
        UPDATE file_edits SET after = NULL WHERE after NOT IN (SELECT id FROM contents);
        DELETE FROM event_strings WHERE content NOT IN (SELECT id FROM contents)
            OR event NOT IN (SELECT sequence FROM events);
        INSERT OR IGNORE INTO turns (position, id) SELECT turn, 'lost-' || turn FROM (
            SELECT turn FROM file_edits UNION SELECT turn FROM turn_data
            UNION SELECT turn FROM events UNION SELECT turn FROM checkpoints
            UNION SELECT turn FROM children
        ) WHERE turn IS NOT NULL;
        """
    )
    for sequence in db.column("SELECT sequence FROM events"):
        try:
            events.read(db, sequence)
        except (SidecarError, TypeError, AttributeError):
            db.run("DELETE FROM events WHERE sequence = ?", sequence)


def continue_numbering(db: Database) -> None:
    events.reserve_through(db, db.value("SELECT coalesce(max(sequence), 0) FROM events"))
