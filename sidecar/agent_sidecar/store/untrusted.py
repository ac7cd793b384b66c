"""Checking a session file from outside before any of its SQL can run."""

from pathlib import Path

from agent_sidecar_protocol import ErrorKind, SidecarError

from . import migrations, repair, session_file, summary
from .database import Database, Row


def check(path: Path) -> None:
    """Its schema must be exactly ours, which leaves no room for a trigger or view of its own."""
    header = session_file.read_header(path)
    if not header.is_ours or header.version < 1:
        raise SidecarError(ErrorKind.CORRUPT, "it is no session database")
    migrations.refuse_newer(header.version)
    with Database(None, create=True) as model, Database(path) as db:
        db.script("PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON")
        model.script("".join(migrations.MIGRATIONS[: header.version]))
        if _schema(db) != _schema(model):
            raise SidecarError(ErrorKind.CORRUPT, "its schema has been altered")
    with session_file.connect(path) as db, db.transaction(write=False):
        repair.verify(db)
        summary.read(db)


def _schema(db: Database) -> set[Row]:
    return set(db.run("SELECT type, name, tbl_name, sql FROM sqlite_schema"))
