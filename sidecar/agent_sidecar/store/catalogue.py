"""The index behind listing. All of it is derived from the session files."""

import os
from contextlib import suppress
from pathlib import Path

import attrs

from ..support.files import create_file
from . import summary
from .database import Database
from .summary import Summary

# A new layout takes a new name, so that two releases can share a data directory.
FILE_NAME = "catalogue-1.db"

_SCHEMA = f"""
    CREATE TABLE sessions (
        folder TEXT NOT NULL PRIMARY KEY,
        fingerprint TEXT,
        problem TEXT, -- the error kind, where the file cannot be read
        cwd_key TEXT,
        {summary.COLUMNS}
    );
    CREATE INDEX newest ON sessions (updated_at, folder) WHERE problem IS NULL;
    CREATE INDEX newest_by_cwd ON sessions (cwd_key, updated_at, folder) WHERE problem IS NULL;
    CREATE INDEX problems ON sessions (folder) WHERE problem IS NOT NULL;
    PRAGMA user_version = 1;
"""

Cursor = tuple[int, str]
"""The update time and folder of the last session on a page."""


def connect(path: Path | None) -> Database:
    """None gives one in memory. It is no WAL file, so that deleting it alone is always safe."""
    if path is not None and not path.exists():
        with suppress(FileExistsError):
            create_file(path)
    return Database(path, create=True)


def prepare(db: Database) -> bool:
    """Returns whether the catalogue is new."""
    if is_new := not db.value("PRAGMA user_version"):
        db.script(_SCHEMA)
    return is_new


def folders(db: Database) -> list[str]:
    return db.column("SELECT folder FROM sessions")


def fingerprint(db: Database, folder: str) -> str | None:
    return db.string("SELECT fingerprint FROM sessions WHERE folder = ?", folder)


def put(db: Database, folder: str, fingerprint: str | None, session: Summary) -> None:
    db.run(
        f"REPLACE INTO sessions VALUES (?, ?, NULL, ?, {summary.PLACES})",
        folder,
        fingerprint,
        None if session.cwd is None else _cwd_key(session.cwd),
        *attrs.astuple(session),
    )


def put_problem(db: Database, folder: str, problem: str) -> None:
    db.run("REPLACE INTO sessions (folder, problem) VALUES (?, ?)", folder, problem)


def remove(db: Database, folder: str) -> None:
    db.run("DELETE FROM sessions WHERE folder = ?", folder)


def problems(db: Database) -> dict[str, str]:
    return dict(
        db.rows("SELECT folder, problem FROM sessions WHERE problem IS NOT NULL ORDER BY 1")
    )


def page(db: Database, cwd: str | None, after: Cursor | None, limit: int) -> list[Summary]:
    conditions = ["problem IS NULL"]
    values: list[object] = []
    if cwd is not None:
        conditions.append("cwd_key = ?")
        values.append(_cwd_key(cwd))
    if after is not None:
        conditions.append("(updated_at, folder) < (?, ?)")
        values += after
    rows = db.rows(
        f"SELECT {summary.COLUMNS} FROM sessions WHERE {' AND '.join(conditions)}"
        " ORDER BY updated_at DESC, folder DESC LIMIT ?",
        *values,
        limit,
    )
    return [summary.from_row(row) for row in rows]


def _cwd_key(cwd: str) -> str:
    return os.path.normcase(os.path.normpath(cwd))
