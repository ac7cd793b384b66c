"""Finding damage in a session's file."""

from agent_sidecar_protocol import ErrorKind, SidecarError

from .. import contents, events
from ..database import Database


def verify(db: Database) -> None:
    """Raises unless every page, reference, string, content and event is sound."""
    if (verdict := db.string("PRAGMA integrity_check(1)")) != "ok":
        raise SidecarError(ErrorKind.CORRUPT, " ".join(str(verdict).split()))
    if db.row("PRAGMA foreign_key_check"):
        raise SidecarError(ErrorKind.CORRUPT, "a row points at one that is missing")
    # SQLite's check does not ask whether text is UTF-8. Reading it does.
    for table in db.column("SELECT format('\"%w\"', name) FROM sqlite_schema WHERE type = 'table'"):
        for _ in db.run(f"SELECT * FROM {table}"):
            pass
    for content in db.column("SELECT id FROM contents"):
        contents.read(db, content)
    for _ in events.forward(db, 0):
        pass
