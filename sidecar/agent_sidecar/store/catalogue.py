"""The index behind listing and search. All of it is derived from the session files."""

import json
import os
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PureWindowsPath

import attrs

from agent_sidecar_protocol import disk_name

from ..support import layout
from ..support.files import create_file
from . import summary
from .database import Database, Row
from .summary import Summary

TOKENIZER = "unicode61 remove_diacritics 2"

_SCHEMA = f"""
    CREATE TABLE sessions (
        folder TEXT NOT NULL PRIMARY KEY,
        fingerprint TEXT,
        problem TEXT, -- the error kind, where the file cannot be read
        indexed INTEGER, -- null until its documents are current
        cwd_key TEXT,
        real_cwd_key TEXT, -- with links resolved
        tool_key TEXT,
        project_key TEXT,
        unfinished INTEGER,
        last_sequence INTEGER,
        children TEXT,
        last_undo TEXT,
        is_empty INTEGER,
        reader_version INTEGER,
        stamps TEXT,
        active_at INTEGER,
        {summary.COLUMNS}
    );
    CREATE INDEX newest ON sessions (updated_at, folder) WHERE problem IS NULL;
    CREATE INDEX newest_by_cwd ON sessions (cwd_key, updated_at, folder) WHERE problem IS NULL;
    CREATE INDEX by_real_cwd ON sessions (real_cwd_key) WHERE real_cwd_key != cwd_key;
    CREATE INDEX by_parent ON sessions (parent) WHERE parent IS NOT NULL;
    CREATE INDEX with_unfinished_turn ON sessions (folder) WHERE unfinished;
    CREATE INDEX problems ON sessions (folder) WHERE problem IS NOT NULL;
    CREATE INDEX to_index ON sessions (folder) WHERE indexed IS NULL AND problem IS NULL;

    -- A document names its folder by number, as there are very many.
    CREATE TABLE folders (number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
    CREATE TABLE documents (id INTEGER PRIMARY KEY, folder INTEGER, kind TEXT, key, at INTEGER);
    CREATE INDEX documents_by_folder ON documents (folder);
    CREATE VIRTUAL TABLE words USING fts5(
        text, content = '', contentless_delete = 1, tokenize = '{TOKENIZER}'
    );
    CREATE TRIGGER documents_unindex AFTER DELETE ON documents BEGIN
        DELETE FROM words WHERE rowid = old.id;
    END;

    CREATE TABLE blocks (
        id INTEGER PRIMARY KEY,
        folder INTEGER,
        start INTEGER,
        checksum INTEGER,
        first_at INTEGER,
        last_at INTEGER
    );
    CREATE INDEX blocks_by_folder ON blocks (folder);
    CREATE VIRTUAL TABLE block_words USING fts5(
        text, content = '', contentless_delete = 1, detail = none, tokenize = '{TOKENIZER}'
    );
    CREATE TRIGGER blocks_unindex AFTER DELETE ON blocks BEGIN
        DELETE FROM block_words WHERE rowid = old.id;
    END;
    PRAGMA user_version = 1;
"""

Cursor = tuple[int, str]
"""The update time and folder of the last session on a page."""


@attrs.frozen
class Entry:
    summary: Summary
    unfinished: bool
    last_sequence: int
    children: list[str]
    last_undo: str | None
    """Differs after each rewind, undo or checkout."""
    is_empty: bool = False
    """Whether it is an imported transcript with no conversation."""
    reader_version: int | None = None
    """Of the reader that imported it, if it is a transcript."""
    stamps: dict[str, str] = attrs.Factory(dict)
    """Those of its sources, as in its bookmark."""
    active_at: int | None = None


def connect(path: Path | None) -> Database:
    """None gives one in memory. It is no WAL file, so that deleting it alone is always safe."""
    if path is not None and not path.exists():
        with suppress(FileExistsError):
            create_file(path)
        for older in layout.OLDER_CATALOGUE_NAMES:  # they may hold what has since been deleted
            path.with_name(older).unlink(missing_ok=True)
    return Database(path, create=True)


def is_prepared(db: Database) -> bool:
    return bool(db.value("PRAGMA user_version"))


def prepare(db: Database) -> bool:
    """Returns whether the catalogue is new."""
    if is_new := not is_prepared(db):
        db.script(_SCHEMA)
    return is_new


def folders(db: Database) -> list[str]:
    return db.column("SELECT folder FROM sessions")


def ids(db: Database, folders: Iterable[str]) -> list[str]:
    query = "SELECT id FROM sessions WHERE folder = ? AND problem IS NULL"
    return [session for folder in folders for session in db.column(query, folder)]


def fingerprints(db: Database) -> dict[str, str | None]:
    return dict(db.rows("SELECT folder, fingerprint FROM sessions"))


def fingerprint(db: Database, folder: str) -> str | None:
    return db.string("SELECT fingerprint FROM sessions WHERE folder = ?", folder)


def put(db: Database, folder: str, fingerprint: str | None, entry: Entry) -> None:
    db.run(
        f"REPLACE INTO sessions VALUES (?, ?, NULL, NULL, {'?, ' * 12}{summary.PLACES})",
        folder,
        fingerprint,
        *((None, None) if entry.summary.cwd is None else cwd_keys(entry.summary.cwd)),
        name_key(entry.summary.host),
        name_key(PureWindowsPath(entry.summary.cwd or "").name),  # it knows both kinds of slash
        entry.unfinished,
        entry.last_sequence,
        json.dumps(entry.children),
        entry.last_undo,
        entry.is_empty,
        entry.reader_version,
        json.dumps(entry.stamps),
        entry.active_at,
        *attrs.astuple(entry.summary),
    )


def set_fingerprint(db: Database, folder: str, fingerprint: str | None) -> None:
    db.run("UPDATE sessions SET fingerprint = ? WHERE folder = ?", fingerprint, folder)


def put_problem(db: Database, folder: str, problem: str) -> None:
    if db.string("SELECT problem FROM sessions WHERE folder = ?", folder) != problem:
        db.run("REPLACE INTO sessions (folder, problem) VALUES (?, ?)", folder, problem)


def remove(db: Database, folder: str) -> None:
    db.run("DELETE FROM sessions WHERE folder = ?", folder)
    number = db.value("SELECT number FROM folders WHERE name = ?", folder)
    db.run("DELETE FROM documents WHERE folder = ?", number)
    db.run("DELETE FROM blocks WHERE folder = ?", number)
    db.run("DELETE FROM folders WHERE name = ?", folder)


def drop_traces(db: Database) -> None:
    """Leave nothing of removed rows in the file. Call it outside a transaction.

    The index only marks a removed document until its segments are merged, and a page keeps old
    bytes until it is written anew.
    """
    db.run("INSERT INTO words (words) VALUES ('optimize')")
    db.run("INSERT INTO block_words (block_words) VALUES ('optimize')")
    db.script("PRAGMA temp_store = MEMORY; VACUUM")


def problems(db: Database) -> dict[str, str]:
    return dict(
        db.rows("SELECT folder, problem FROM sessions WHERE problem IS NOT NULL ORDER BY 1")
    )


def get(db: Database, session: str) -> Entry | None:
    return next(iter(_select(db, "folder = ?", disk_name(session))), None)


def offspring(db: Database, parent: str) -> list[Entry]:
    """Its forks and children, in the order made."""
    return _select(db, "parent = ? ORDER BY created_at, id", parent)


def written_since(db: Database, since: int) -> list[str]:
    return db.column("SELECT id FROM sessions WHERE problem IS NULL AND updated_at >= ?", since)


def unfinished(db: Database) -> list[Entry]:
    return _select(db, "unfinished")


def owned(db: Database) -> list[Entry]:
    return _select(db, "owner IS NOT NULL")


def everything(db: Database) -> list[Entry]:
    return _select(db, "true")


def checksum(db: Database) -> Row | None:
    """Differs once any session has changed, appeared or gone."""
    return db.row(
        "SELECT count(*), sum(updated_at % 1000000007) FROM sessions WHERE problem IS NULL"
    )


def imports(db: Database) -> list[tuple[str, int | None, dict[str, str]]]:
    """The id, `reader_version` and `stamps` of each imported session, parents first."""
    rows = db.rows(
        "SELECT id, reader_version, stamps FROM sessions WHERE problem IS NULL"
        " AND (reader_version IS NOT NULL OR stamps != '{}') ORDER BY depth, created_at"
    )
    return [(session, version, json.loads(stamps)) for session, version, stamps in rows]


def page(
    db: Database,
    cwd: str | None,
    after: Cursor | None,
    limit: int,
    *,
    hide_empty: bool = False,
    prefix: str | None = None,
    tool: str | None = None,
    project: str | None = None,
    written: tuple[int | None, int | None] = (None, None),
) -> list[Entry]:
    """`written` bounds the last write, in milliseconds."""
    condition, values = _in_cwd(cwd)
    filters = {
        "tool_key = ?": name_key(tool),
        "project_key = ?": name_key(project),
        "updated_at / 1000 >= ?": written[0],
        "updated_at / 1000 < ?": written[1],
    }
    for test, value in filters.items():
        if value is not None:
            condition += f" AND {test}"
            values.append(value)
    if hide_empty:
        condition += " AND NOT is_empty"
    if prefix:
        start = prefix.encode("utf-8", "surrogatepass")
        condition += " AND substr(CAST(id AS BLOB), 1, ?) = ?"
        values += [len(start), start]
    if after is not None:
        condition += " AND (updated_at, folder) < (?, ?)"
        values += after
    return _select(db, f"{condition} ORDER BY updated_at DESC, folder DESC LIMIT ?", *values, limit)


def latest_resumable(db: Database, cwd: str | None) -> Entry | None:
    condition, values = _in_cwd(cwd)
    order = "ORDER BY updated_at DESC, id LIMIT 1"
    return next(iter(_select(db, f"{condition} AND kind != 'child' {order}", *values)), None)


def cwd_keys(cwd: str) -> tuple[str, str]:
    """A folder as it is spelled, and with its links resolved, in forms that can be compared."""
    real = cwd
    with suppress(OSError, ValueError):  # a cwd is any string
        real = os.path.realpath(cwd) if os.path.isabs(cwd) else cwd
    return os.path.normcase(os.path.normpath(cwd)), os.path.normcase(os.path.normpath(real))


def name_key(name: str | None) -> str | None:
    """A tool's or project's name, in a form that is the same in any case and Unicode form."""
    return unicodedata.normalize("NFKC", name).casefold() if name else None


def _in_cwd(cwd: str | None) -> tuple[str, list[object]]:
    if cwd is None:
        return "true", []
    spelled, real = cwd_keys(cwd)
    is_linked = "real_cwd_key = ? AND real_cwd_key != cwd_key"
    return f"(cwd_key IN (?, ?) OR {is_linked})", [spelled, real, real]


def _select(db: Database, condition: str, *values: object) -> list[Entry]:
    rows = db.rows(
        "SELECT unfinished, last_sequence, children, last_undo, is_empty, reader_version, stamps,"
        f" active_at, {summary.COLUMNS} FROM sessions WHERE problem IS NULL AND {condition}",
        *values,
    )
    return [
        Entry(
            summary.from_row(tuple(rest)),
            bool(unfinished),
            last,
            json.loads(children),
            undo,
            bool(is_empty),
            version,
            json.loads(stamps),
            active_at,
        )
        for unfinished, last, children, undo, is_empty, version, stamps, active_at, *rest in rows
    ]
