"""Reading a database from outside, without running the views and triggers that it brings."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import apsw

from agent_sidecar_protocol import ErrorKind, SidecarError

from .. import migrations, session_file, summary
from ..database import Database, Row
from . import integrity


@contextmanager
def opened(path: Path, *, read_only: bool = False) -> Iterator[Database]:
    """The block's failures to read it, or to store what it holds, are the file's."""
    try:
        with Database(path, read_only=read_only) as db:
            db.connection.config(apsw.SQLITE_DBCONFIG_ENABLE_VIEW, 0)
            db.connection.config(apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, 0)
            db.script("PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON")
            yield db
    except (apsw.SQLError, apsw.ConstraintError) as error:
        raise SidecarError(ErrorKind.CORRUPT, f"{path} cannot be read: {error}") from None
    except UnicodeDecodeError:
        raise SidecarError(ErrorKind.CORRUPT, f"{path} holds text that is not UTF-8") from None


def check(path: Path) -> summary.Summary:
    """For a file that is to be used as it is: it must be sound, and its schema exactly ours."""
    header = session_file.read_header(path)
    if not header.is_ours or header.version < 1:
        raise SidecarError(ErrorKind.CORRUPT, "it is no session database")
    migrations.refuse_unknown(header.version)
    with Database(None, create=True) as model, opened(path) as db:
        model.script("".join(migrations.MIGRATIONS[: header.version]))
        if _schema(db) != _schema(model):
            raise SidecarError(ErrorKind.CORRUPT, "its schema has been altered")
        migrations.migrate(db)
        integrity.verify(db)
        return summary.read(db)


def _schema(db: Database) -> set[Row]:
    return set(db.run("SELECT type, name, tbl_name, sql FROM sqlite_schema"))
