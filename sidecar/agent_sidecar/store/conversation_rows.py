"""The rows that an undo brings back: noting which of them change, and copying them between files.

Rows are handled by a whole-number key. That is one row in most tables. An event comes with its
long strings, and all the data of a turn shares that turn's key.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache

import apsw

from agent_sidecar_protocol import SidecarError

from . import contents
from .database import Database, Row

KEYS = {
    "turns": "position",
    "turn_data": "turn",
    "local_turns": "position",
    "file_edits": "position",
    "events": "sequence",
    "checkpoints": "number",
}
"""Each table, after those that it points at, and the column of its key."""

Keys = dict[str, set[int]]
"""By table."""

_CONTENT_COLUMNS = {"file_edits": ("before", "after"), "event_strings": ("content",)}


def no_keys() -> Keys:
    return {table: set() for table in KEYS}


@contextmanager
def watching(db: Database) -> Iterator[Keys]:
    """Collect the keys of what the block adds, changes or deletes, by cascades and triggers too."""
    touched = no_keys()

    def note(change: apsw.PreUpdate) -> None:
        if (table := change.table_name) == "turn_data":  # a vacuum may change its row ids
            rows: list[Row | None] = [change.old, change.new]
            touched[table].update(row[0] for row in rows if row)
        elif table in touched and not _is_correction(change):
            if change.opcode != apsw.SQLITE_INSERT:
                touched[table].add(change.rowid)
            if change.opcode != apsw.SQLITE_DELETE:
                touched[table].add(change.rowid_new)

    db.connection.preupdate_hook(note, id=note)
    try:
        yield touched
    finally:
        db.connection.preupdate_hook(None, id=note)


def _is_correction(change: apsw.PreUpdate) -> bool:
    """A moved path or a dropped content is changed in the saved states too, and is not undone."""
    return (
        change.opcode == apsw.SQLITE_UPDATE
        and change.table_name in ("file_edits", "checkpoints")
        and (change.old or ())[:2] == (change.new or ())[:2]  # the key and the turn
    )


def keys(db: Database, table: str, above: int = 0) -> set[int]:
    return set(db.column(f"SELECT {KEYS[table]} FROM {table} WHERE {KEYS[table]} > ?", above))


def last_key(db: Database, table: str) -> int:
    return db.value(f"SELECT max({KEYS[table]}) FROM {table}") or 0


def count(db: Database, table: str) -> int:
    total: int = db.value(f"SELECT count(*) FROM {table}")
    return total


def rows(db: Database, table: str, key: int) -> list[Row]:
    query = f"SELECT * FROM {table} WHERE {KEYS[table]} = ? ORDER BY rowid"
    found: list[Row] = db.run(query, key).fetchall()
    return found


def are_same(one: Database, other: Database, table: str, key: int) -> bool:
    """A content counts by its hash, since each file gives it a number of its own."""

    def hashed(db: Database) -> list[Row]:
        def hash_of(content: int) -> object:
            return db.run("SELECT sha256 FROM contents WHERE id = ?", content).get

        return [_with_contents(db, *part, hash_of) for part in _parts(db, table, key)]

    return hashed(one) == hashed(other)


def copy(source: Database, target: Database, wanted: Mapping[str, Iterable[int]]) -> None:
    """With the contents that the rows use. The target has nothing under these keys yet."""
    content_in_target = cache(lambda content: _copy_content(source, target, content))
    for table in KEYS:
        for key in sorted(wanted.get(table, ())):
            for name, row in _parts(source, table, key):
                values = _with_contents(source, name, row, content_in_target)
                target.run(f"INSERT INTO {name} VALUES ({', '.join('?' * len(row))})", *values)


def _parts(db: Database, table: str, key: int) -> list[tuple[str, Row]]:
    """The rows under a key, each with the name of its table."""
    parts = [(table, row) for row in rows(db, table, key)]
    if table == "events":
        strings = db.run("SELECT * FROM event_strings WHERE event = ? ORDER BY gap", key)
        parts += (("event_strings", row) for row in strings)
    return parts


def _with_contents(db: Database, table: str, row: Row, replace: Callable[[int], object]) -> Row:
    if table not in _CONTENT_COLUMNS:
        return row
    return tuple(
        replace(value) if value is not None and name in _CONTENT_COLUMNS[table] else value
        for name, value in zip(db.column_names(table), row, strict=True)
    )


def _copy_content(source: Database, target: Database, content: int) -> int:
    """It stays packed as it is, unless the target lacks its base."""
    query = """
        SELECT own.sha256, own.size, own.depth, own.data, base.sha256
        FROM contents AS own LEFT JOIN contents AS base ON base.id = own.base WHERE own.id = ?
    """
    digest, size, depth, packed, base_digest = source.run(query, content).get
    find = "SELECT id, depth FROM contents WHERE sha256 = ?"
    if known := target.row(find, digest):
        return int(known[0])
    base, base_depth = target.row(find, base_digest) or (None, depth)
    if base_digest and base_depth >= depth:
        try:
            data = contents.read(source, content)
        except SidecarError:  # it stays as damaged as it was, and stops nothing else
            base = None
        else:
            return contents.put(target, data, base and contents.Version(base)).id
    query = "INSERT INTO contents (sha256, size, base, depth, data) VALUES (?, ?, ?, ?, ?)"
    target.run(query, digest, size, base, depth, packed)
    return target.connection.last_insert_rowid()
