"""Looks at a sidecar's files from outside, as another program would."""

import contextlib

import apsw


@contextlib.contextmanager
def _connect(database):
    with contextlib.closing(apsw.Connection(str(database), apsw.SQLITE_OPEN_READWRITE)) as db:
        db.set_busy_timeout(30_000)
        yield db


def query(database, sql, *bindings):
    with _connect(database) as db:
        return db.execute(sql, bindings).fetchall()


def integrity(database):
    """What SQLite finds wrong with a file: nothing, if it is sound."""
    rows = query(database, "PRAGMA integrity_check; PRAGMA foreign_key_check")
    return [row for row in rows if row != ("ok",)]


@contextlib.contextmanager
def write_lock(database):
    """Hold up every write to a session, which makes a queue without any timing."""
    with _connect(database) as db:
        db.execute("BEGIN IMMEDIATE")
        yield


def files_under(folder):
    """Each file's bytes by its relative path."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
