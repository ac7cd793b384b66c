"""The one row that says which session a file holds."""

import attrs

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..support import clock
from .database import Database


@attrs.frozen(kw_only=True)
class Summary:
    id: str
    title: str | None = None
    cwd: str | None = None
    host: str | None = None
    parent: str | None = None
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
        f"REPLACE INTO session (singleton, {COLUMNS}) VALUES (1, {PLACES})", *attrs.astuple(summary)
    )


def describe(db: Database, title: str | None, cwd: str | None) -> None:
    """None leaves a value as it is."""
    db.run("UPDATE session SET title = coalesce(?, title), cwd = coalesce(?, cwd)", title, cwd)


def touch(db: Database) -> None:
    db.run("UPDATE session SET updated_at = ?", clock.now())
