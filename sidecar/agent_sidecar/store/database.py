"""One SQLite connection: any Python string in and out, transactions, waiting for other writers."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import apsw

from agent_sidecar_protocol import ErrorKind, SidecarError
from agent_sidecar_protocol.framing import well_formed

from ..support.locks import pause_before_retry

Row = tuple[Any, ...]

_BEGIN_READ = "BEGIN; PRAGMA user_version"
_BEGIN_WRITE = "BEGIN IMMEDIATE; PRAGMA user_version"


class WouldWait(Exception):
    """A lock was taken. Nothing was done, since the caller may not block."""


def file_name(path: Path) -> str:
    """A path as SQLite takes it, which is in UTF-8 alone."""
    if well_formed(name := str(path)) != name:
        raise SidecarError(ErrorKind.NOT_SUPPORTED, f"a database's path must be UTF-8: {name!a}")
    return name


class Database:
    """A string with a lone surrogate is no UTF-8, so it is kept as a blob in its text column."""

    def __init__(self, path: Path | None, *, create: bool = False, read_only: bool = False) -> None:
        """`read_only` changes and makes no file, not even beside it."""
        flags = apsw.SQLITE_OPEN_READWRITE | (apsw.SQLITE_OPEN_CREATE if create else 0)
        name = file_name(path) if path else ":memory:"
        if path and read_only:
            # With no log there is no writer, and SQLite would make a log in order to lock it.
            log = path.with_name(f"{path.name}-wal")
            has_log = log.exists() and log.stat().st_size > 0
            flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
            # Since Python 3.14 `as_uri` loads an HTTP client, and SQLite takes no URI with a host.
            quoted = quote(file_name(path.absolute()), safe="")
            name = f"file:{quoted}?{'readonly_shm' if has_log else 'immutable'}=1"
        self.connection = apsw.Connection(name, flags)
        self._busy_handler = _BusyHandler()
        self.connection.set_busy_handler(self._busy_handler)
        self._cursor = self.connection.cursor()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close(force=True)

    def run(self, sql: str, *values: Any) -> apsw.Cursor:
        """Execute; blobs in the result stay bytes."""
        try:
            return self.connection.execute(sql, values)
        except UnicodeEncodeError:
            return self.connection.execute(sql, tuple(map(_storable, values)))

    def finish(self, sql: str, *values: Any) -> Any:
        """`run(...).get`, for the statements that each write makes: this reuses one cursor."""
        try:
            return self._cursor.execute(sql, values).get
        except UnicodeEncodeError:
            return self._cursor.execute(sql, tuple(map(_storable, values))).get

    def rows(self, sql: str, *values: Any) -> list[Row]:
        """Every row of a query over text and numbers."""
        return [tuple(map(text, row)) for row in self.run(sql, *values)]

    def row(self, sql: str, *values: Any) -> Row | None:
        return next(iter(self.rows(sql, *values)), None)

    def column(self, sql: str, *values: Any) -> list[Any]:
        return [text(row[0]) for row in self.run(sql, *values)]

    def value(self, sql: str, *values: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(sql, *values).fetchall()
        return text(rows[0][0]) if rows else None

    def string(self, sql: str, *values: Any) -> str | None:
        found: str | None = self.value(sql, *values)
        return found

    def has_table(self, name: str) -> bool:
        return bool(self.value("SELECT 1 FROM sqlite_schema WHERE name = ?", name))

    def column_names(self, table: str) -> list[str]:
        """A table that is not there has none."""
        return self.column("SELECT name FROM pragma_table_info(?)", table)

    def use_write_ahead_log(self) -> None:
        """The switch upgrades a read lock, and for that SQLite never calls the busy handler."""
        since = time.monotonic()
        while True:
            try:
                return self.script("PRAGMA journal_mode = WAL")
            except apsw.BusyError:
                if not pause_before_retry(since):
                    raise

    def script(self, sql: str) -> None:
        self.connection.execute(sql).fetchall()

    @property
    def in_transaction(self) -> bool:
        return self.connection.in_transaction

    @property
    def is_in_memory(self) -> bool:
        return not self.connection.filename

    @property
    def changes(self) -> int:
        """How many rows this connection has ever written."""
        return self.connection.total_changes()

    @contextmanager
    def transaction(self, *, write: bool, wait: bool = True) -> Iterator[int]:
        """Commit the block, or none of it. Without `wait`, a held lock raises `WouldWait`.

        Yields the file's `user_version`. Reading that takes the snapshot at once, so that no later
        statement can meet a lock.
        """
        self._busy_handler.enabled = wait
        try:
            yield self.finish(_BEGIN_WRITE if write else _BEGIN_READ)
            self.finish("COMMIT")
        except apsw.BusyError:
            if wait:
                raise
            raise WouldWait from None
        finally:
            self._busy_handler.enabled = True
            if self.in_transaction:
                self.run("ROLLBACK")

    def savepoint(self) -> "AbstractContextManager[object, None]":
        """A context that undoes its own block on failure, and leaves the transaction standing."""
        return self.connection  # type: ignore[return-value]  # it never swallows an exception


class _BusyHandler:
    """SQLite's busy handler."""

    enabled = True
    _since = 0.0

    def __call__(self, attempts: int) -> bool:
        if attempts == 0:
            self._since = time.monotonic()
        return self.enabled and pause_before_retry(self._since)


def quoted(name: str) -> str:
    """A table's or column's name, for use in a statement."""
    return '"{}"'.format(name.replace('"', '""'))


def text(value: Any) -> Any:
    return value.decode("utf-8", "surrogatepass") if type(value) is bytes else value


def _storable(value: Any) -> Any:
    if type(value) is str:
        try:
            value.encode()
        except UnicodeEncodeError:
            return value.encode("utf-8", "surrogatepass")
    return value
