"""The records of sandboxes, the runs that use them and what is asked of providers, in one file."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TypeVar

import attrs

from agent_sidecar_protocol import ErrorKind, SandboxMode, SandboxPolicy, SidecarError

from ..support import files
from ..support.locks import locked
from .database import Database

APPLICATION_ID = 0x41675362

_MIGRATIONS = [
    """
    CREATE TABLE box (
        key INTEGER PRIMARY KEY, provider TEXT NOT NULL, label TEXT NOT NULL, id TEXT,
        state TEXT NOT NULL, policy TEXT, source INTEGER REFERENCES box, from_folder TEXT,
        from_snapshot TEXT, folder TEXT, ttl_seconds INTEGER, expires_at INTEGER, duty TEXT,
        held_by INTEGER REFERENCES run
    );
    CREATE INDEX box_by_id ON box (provider, id);
    CREATE UNIQUE INDEX box_alive ON box (provider, id) WHERE state != 'destroyed';
    CREATE TABLE run (
        key INTEGER PRIMARY KEY, session TEXT NOT NULL, process TEXT NOT NULL,
        is_open INTEGER NOT NULL, box INTEGER REFERENCES box, mode TEXT,
        parent INTEGER REFERENCES run
    );
    CREATE INDEX run_by_session ON run (session);
    CREATE INDEX run_by_box ON run (box);
    CREATE UNIQUE INDEX run_open ON run (session) WHERE is_open;
    CREATE TABLE action (
        key INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, verb TEXT NOT NULL,
        box INTEGER NOT NULL REFERENCES box, process TEXT NOT NULL, ending INTEGER REFERENCES run,
        status TEXT NOT NULL, error TEXT, is_superseded INTEGER NOT NULL
    );
    CREATE INDEX action_by_box ON action (box);
    CREATE INDEX action_by_status ON action (status);
    """,
    """
    ALTER TABLE box ADD has_options INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE box ADD provider_state TEXT;
    CREATE TABLE snapshot (
        key INTEGER PRIMARY KEY, id TEXT NOT NULL, box INTEGER NOT NULL REFERENCES box,
        created_at INTEGER NOT NULL, is_gone INTEGER NOT NULL
    );
    CREATE INDEX snapshot_by_id ON snapshot (id);
    """,
]

Verb = Literal["create", "resume", "fork", "pause", "destroy"]


@attrs.define(kw_only=True)
class Row:
    """A row of the sandbox records.

    Its class names its table, and its fields the columns. Keys rise, and no row is deleted.
    """

    key: int = 0


@attrs.define(kw_only=True)
class Box(Row):
    provider: str
    label: str
    id: str | None = None
    """None until the provider has made it."""
    state: Literal["running", "paused", "destroyed"] = "running"
    policy: SandboxPolicy | None = None
    source: int | None = None
    from_folder: str | None = None
    from_snapshot: str | None = None
    folder: str | None = None
    ttl_seconds: int | None = None
    expires_at: int | None = None
    duty: Literal["pause", "destroy"] | None = None
    """What becomes an action once nothing uses the sandbox."""
    held_by: int | None = None
    """The run whose end destroys it."""
    has_options: bool = False
    """The options themselves may hold credentials, and are never stored."""
    provider_state: str | None = None
    """JSON, until it is destroyed."""


@attrs.define(kw_only=True)
class Snapshot(Row):
    id: str
    box: int
    created_at: int
    is_gone: bool = False


@attrs.define(kw_only=True)
class Run(Row):
    session: str
    process: str
    is_open: bool = True
    box: int | None = None
    mode: SandboxMode | None = None
    parent: int | None = None

    @property
    def owns(self) -> bool:
        return self.mode not in (None, "inherit")


@attrs.define(kw_only=True)
class Action(Row):
    id: str
    verb: Verb
    box: int
    process: str
    ending: int | None = None
    """The run whose end called for it."""
    status: Literal["pending", "done", "failed"] = "pending"
    error: str | None = None
    is_superseded: bool = False


R = TypeVar("R", bound=Row)


class Records:
    """The rows, for the length of one transaction."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def all(self, table: type[R], **equal: Any) -> list[R]:
        """Oldest first."""
        names = [field.name for field in attrs.fields(table)]
        where = " AND ".join(f"{name} IS ?" for name in equal)
        query = f"SELECT {', '.join(names)} FROM {table.__name__} WHERE {where} ORDER BY key"
        rows = self._db.rows(query, *equal.values())
        return [table(**dict(zip(names, row, strict=True))) for row in rows]

    def latest(self, table: type[R], **equal: Any) -> R | None:
        return next(reversed(self.all(table, **equal)), None)

    def get(self, table: type[R], key: int) -> R:
        return self.all(table, key=key)[0]

    def save(self, row: R) -> R:
        values = attrs.asdict(row) | {"key": row.key or None}
        table, places = type(row).__name__, ", ".join("?" * len(values))
        row.key = self._db.value(
            f"INSERT INTO {table} ({', '.join(values)}) VALUES ({places}) ON CONFLICT (key)"
            f" DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in values)}"
            " RETURNING key",
            *values.values(),
        )
        return row


class SandboxFile:
    """One connection for all threads. The file is made by the first write."""

    def __init__(self, path: Path, lock: Path) -> None:
        self._path = path
        self._opening_lock = lock
        self._lock = threading.Lock()
        self._db: Database | None = None

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[Records]:
        with self._lock:
            if self._db is None and (write or self._path.exists()):
                self._db = self._connect()
            db = self._db or Database(None)
            self._migrate(db)
            with db.transaction(write=write):
                yield Records(db)

    def close(self) -> None:
        with self._lock:
            if self._db:
                self._db.close()
            self._db = None

    def _connect(self) -> Database:
        files.make_folder(self._path.parent)
        with locked(self._opening_lock):  # another sidecar may be making the file too
            if not self._path.exists():
                files.create_file(self._path)
            db = Database(self._path)
            try:
                db.script("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
                self._migrate(db)
                db.use_write_ahead_log()
                db.script("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
            except BaseException:
                db.close()
                raise
        return db

    def _migrate(self, db: Database) -> None:
        if self._version(db) < len(_MIGRATIONS):
            with db.transaction(write=True):
                for migration in _MIGRATIONS[self._version(db) :]:
                    db.script(migration)
                db.script(f"PRAGMA application_id = {APPLICATION_ID}")
                db.script(f"PRAGMA user_version = {len(_MIGRATIONS)}")

    def _version(self, db: Database) -> int:
        is_ours = db.value("PRAGMA application_id") == APPLICATION_ID
        if not is_ours and db.value("PRAGMA schema_version"):
            raise SidecarError(ErrorKind.FOREIGN_FORMAT, f"another program wrote {self._path}")
        version: int = db.value("PRAGMA user_version")
        if version > len(_MIGRATIONS):
            message = f"a newer release wrote {self._path}: upgrade agent-sidecar"
            raise SidecarError(ErrorKind.NEWER_FORMAT, message)
        return version
