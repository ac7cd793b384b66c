"""The one row that says which session a file holds."""

from typing import Any

import attrs

from agent_sidecar_protocol import ErrorKind, SidecarError
from agent_sidecar_protocol.table import SessionKind

from ..support import clock
from .database import Database


@attrs.frozen(kw_only=True)
class Summary:
    id: str
    title: str | None = None
    cwd: str | None = None
    host: str | None = None
    kind: SessionKind = "ordinary"
    parent: str | None = None
    root: str | None = None
    depth: int = 0
    model: str | None = None
    provider: str | None = None
    tag: str | None = None
    agent: str | None = None
    task_id: str | None = None
    tool_call_id: str | None = None
    owner: str | None = None
    created_at: int = attrs.Factory(clock.now)
    updated_at: int = attrs.Factory(clock.now)


FIELDS = [field.name for field in attrs.fields(Summary)]
COLUMNS = ", ".join(FIELDS)
PLACES = ", ".join("?" * len(FIELDS))


def from_row(row: tuple[object, ...]) -> Summary:
    return Summary(**dict(zip(FIELDS, row, strict=True)))  # type: ignore[arg-type]


def read(db: Database) -> Summary:
    if (row := db.row(f"SELECT {COLUMNS} FROM session")) is None:
        raise SidecarError(ErrorKind.CORRUPT, "the file does not say which session it holds")
    return from_row(row)


def write(db: Database, summary: Summary) -> None:
    db.run(
        f"INSERT INTO session (singleton, {COLUMNS}) VALUES (1, {PLACES})"
        f" ON CONFLICT DO UPDATE SET ({COLUMNS}) = ({PLACES})",
        *attrs.astuple(summary) * 2,
    )


def update(db: Database, **fields: Any) -> None:
    """None leaves a value as it is."""
    if given := {name: value for name, value in fields.items() if value is not None}:
        write(db, attrs.evolve(read(db), **given))


def set_owner(db: Database, owner: str | None) -> None:
    db.run("UPDATE session SET owner = ?1 WHERE owner IS NOT ?1", owner)


def last_undo(db: Database) -> str | None:
    """The id of the state that the last rewind, undo or checkout saved."""
    return db.string("SELECT last_undo FROM session")


def set_last_undo(db: Database, undo_id: str) -> None:
    db.run("UPDATE session SET last_undo = ?", undo_id)


def touch(db: Database) -> None:
    db.finish("UPDATE session SET updated_at = ? WHERE singleton = 1", clock.now())
