"""Recognising, opening, making and copying a `session.db`."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import apsw

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..support.files import create_file
from . import migrations
from .database import Database, file_name

_HEADER = struct.Struct(">16s H B 41x i 4x i 28x")
_MAGIC = b"SQLite format 3\0"

_PAGE_BYTES, _SMALL_PAGE_BYTES = 4096, 512
_PIECE_BYTES = 2**22
CHECKPOINT_COMMITS = 32
_CHECKPOINT_PAGES = 1000

_SETTINGS = """
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA foreign_keys = ON;
    PRAGMA secure_delete = ON;
    PRAGMA cache_size = -1024;
    PRAGMA journal_size_limit = 8388608;
    PRAGMA temp_store = MEMORY;
"""
# A draft is synced once when it is finished, and thrown away if anything goes wrong before.
_DRAFT_SETTINGS = """
    PRAGMA synchronous = OFF;
    PRAGMA journal_mode = MEMORY;
    PRAGMA temp_store = MEMORY;
    PRAGMA foreign_keys = ON;
"""


class Header(NamedTuple):
    application_id: int
    version: int
    uses_log: bool

    @property
    def is_ours(self) -> bool:
        return self.application_id == migrations.APPLICATION_ID


class _LogEmptier:
    """Empties the log when it is long, as SQLite would, and also after a few small commits.

    Later commits then overwrite the log. Syncing that takes about half as long as syncing a file
    that has grown, whose size must be written too.
    """

    _commits = 0

    def __call__(self, connection: apsw.Connection, name: str, pages: int) -> int:
        self._commits += 1
        if self._commits >= CHECKPOINT_COMMITS or pages >= _CHECKPOINT_PAGES:
            self._commits = 0
            with suppress(apsw.Error):  # the commit stands, and the log keeps it
                connection.wal_checkpoint(name)
        return apsw.SQLITE_OK


def log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


@contextmanager
def _raw(path: Path) -> Iterator[apsw.VFSFile]:
    """Through SQLite's own file layer: a plain close() would drop this process's locks on it."""
    flags = apsw.SQLITE_OPEN_MAIN_DB | apsw.SQLITE_OPEN_READONLY
    file = apsw.VFSFile("", file_name(path), [flags, 0])
    try:
        yield file
    finally:
        file.xClose()


def bytes_of(path: Path, overlap: int = 0) -> Iterator[bytes]:
    """In pieces, each of which reaches `overlap` bytes into the next."""
    with _raw(path) as file:
        size = file.xFileSize()
        for offset in range(0, size, _PIECE_BYTES):
            yield file.xRead(min(_PIECE_BYTES + overlap, size - offset), offset)


def copy_bytes(source: Path, target: Path) -> None:
    """For a file too damaged to be copied as a database."""
    with target.open("xb") as copy:
        copy.writelines(bytes_of(source))


def read_header(path: Path) -> Header:
    """Tell whose file this is without opening it as a database, which could write to it."""
    with _raw(path) as file:
        size = file.xFileSize()
        data = file.xRead(_HEADER.size, 0) if size >= _HEADER.size else bytes(_HEADER.size)
    magic, page_size, write_format, version, application_id = _HEADER.unpack(data)
    if magic != _MAGIC or not page_size:
        raise SidecarError(ErrorKind.CORRUPT, f"{path} is empty or is not an SQLite database")
    # SQLite notices missing pages, but fills half a page with zeros. A log can still mend one.
    if size % (65536 if page_size == 1 else page_size) and not log_of(path).exists():
        raise SidecarError(ErrorKind.CORRUPT, f"{path} is cut short")
    return Header(application_id, version, write_format == 2)


def foreign(path: Path) -> SidecarError:
    return SidecarError(
        ErrorKind.FOREIGN_FORMAT,
        f"another program wrote {path}; if it was VS Code, open the session with adopt: true",
    )


def connect(path: Path) -> Database:
    """Open one of our files, in the current format. A file that is refused is left untouched."""
    has_log = _log_is_written(path)  # first, as a header turns to using a log before it has one
    header = read_header(path)
    if not header.is_ours:
        raise foreign(path)
    if has_log and not header.uses_log:  # SQLite would apply it all the same
        raise SidecarError(
            ErrorKind.CORRUPT,
            f"{log_of(path)} is the log of another file: if {path.name} is a restored backup,"
            " remove the -wal and -shm files beside it",
        )
    migrations.refuse_unknown(header.version)
    # The bits, not os.access: they hold for root too. SQLite would go on and leave a read-only log.
    if not path.stat().st_mode & 0o222:
        raise SidecarError(ErrorKind.READ_ONLY, f"{path} is read-only")
    db = Database(path)
    try:
        # On refusal a log that was found stays as it is, and one that we made goes.
        db.connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, int(log_of(path).exists()))
        db.script(_SETTINGS)
        migrations.version_of(db)  # the log may hold a newer one than the header
        db.use_write_ahead_log()
        db.connection.set_wal_hook(_LogEmptier())
        migrations.migrate(db)
        db.connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0)
    except BaseException:
        db.close()
        raise
    return db


def read_unused(path: Path) -> Database:
    """Open a file that no one can write meanwhile. Most often that needs no log and no lock."""
    header = read_header(path)
    is_plain = header.is_ours and header.version == migrations.VERSION and not log_of(path).exists()
    return (
        Database(path, read_only=True)
        if is_plain and path.stat().st_mode & 0o222
        else connect(path)
    )


def read_without_room(path: Path) -> Database:
    """Open a file that no one is writing, in whatever format it has. This works on a full disk."""
    return connect(path) if _log_is_written(path) else Database(path, read_only=True)


def _log_is_written(path: Path) -> bool:
    try:
        return log_of(path).stat().st_size > 0
    except FileNotFoundError:
        return False


@contextmanager
def draft(
    path: Path, source: Database | None = None, *, small_pages: bool = False
) -> Iterator[Database]:
    """Build a file that no one else sees yet, empty or as a copy, in one transaction.

    The caller syncs it. A copy is compacted afterwards, so it keeps no trace of deleted rows.
    `small_pages` suits a file that is seldom written: each table and index takes a page at least.
    """
    if source is not None:
        with compacted_draft(path) as db:
            with db.connection.backup("main", source.connection, "main") as backup:
                backup.step()
            db.script(_DRAFT_SETTINGS)  # the copy brought the source's journal mode
            with db.transaction(write=True):
                yield db
        return
    create_file(path)
    # Quicker than running the migrations each time.
    path.write_bytes(_empty_session(_SMALL_PAGE_BYTES if small_pages else _PAGE_BYTES))
    with draft_in_place(path, small_pages=small_pages) as db:
        yield db


@contextmanager
def draft_in_place(path: Path, *, small_pages: bool = False) -> Iterator[Database]:
    """Change a file that no one else sees yet, in one transaction."""
    with Database(path) as db:
        db.script(f"{_DRAFT_SETTINGS} PRAGMA secure_delete = ON")
        with db.transaction(write=True):
            yield db
        if small_pages:
            db.script("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL")
    if not small_pages:
        _turn_log_on(path)


@contextmanager
def compacted_draft(path: Path, page_bytes: int | None = None) -> Iterator[Database]:
    """Yield a working file, whose rows then go to `path`. With `page_bytes` it has the schema."""
    working = path.with_name(f"{path.name}.copy")
    create_file(working)
    if page_bytes:
        working.write_bytes(_empty_session(page_bytes))
    with Database(working) as db:
        db.script(_DRAFT_SETTINGS)
        yield db
        create_file(path)
        vacuum_into(db, path)
    working.unlink()
    _turn_log_on(path)


def _turn_log_on(path: Path) -> None:
    with Database(path) as db:
        # The read makes the log's index: with no room for that, the file could not be opened.
        db.script("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; PRAGMA schema_version")


@cache
def _empty_session(page_bytes: int) -> bytes:
    with Database(None, create=True) as db:
        db.script(f"PRAGMA page_size = {page_bytes}; PRAGMA auto_vacuum = INCREMENTAL")
        migrations.migrate(db)
        return db.connection.serialize("main")


def vacuum_into(db: Database, empty_file: Path) -> None:
    try:
        db.run("VACUUM INTO ?", file_name(empty_file))
    finally:  # a copy that fails leaves its journal behind
        empty_file.with_name(f"{empty_file.name}-journal").unlink(missing_ok=True)
