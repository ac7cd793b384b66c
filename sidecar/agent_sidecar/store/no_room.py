"""Reading a session's file on a disk that has no room for its log, or to upgrade it."""

from pathlib import Path

from agent_sidecar_protocol import ErrorKind

from . import migrations, session_file
from .database import Database
from .failures import explain

_FORMAT_BYTES = slice(18, 20)
"""Those of the header that say whether a file uses a log, which none in memory can."""


def read(path: Path, *, is_unused: bool) -> Database:
    """`is_unused` promises that no one writes the file meanwhile."""
    try:
        return (session_file.read_unused if is_unused else session_file.connect)(path)
    except Exception as error:
        if (known := explain(error)) is None or known.kind is not ErrorKind.DISK_FULL:
            raise
    db = Database(path, read_only=True)
    if db.value("PRAGMA user_version") == migrations.VERSION:
        return db
    with db:
        image = bytearray(db.connection.serialize("main"))
    image[_FORMAT_BYTES] = b"\1\1"
    upgraded = Database(None, create=True)
    upgraded.connection.deserialize("main", image)
    migrations.migrate(upgraded)
    return upgraded
