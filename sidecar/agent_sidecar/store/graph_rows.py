"""Looking into the packed state that the LangGraph adapter keeps in a session's metadata."""

import base64
from collections.abc import Iterator

from ..support.secret import Secret
from .contents import zstd
from .database import Database

_KEYS, _IN_THE_CLEAR = (b"langgraph/c/", b"langgraph/r/"), b"1::"


def states(db: Database) -> Iterator[tuple[int, bytes | None]]:
    """Each row with its state, which is None where it cannot be read."""
    query = "SELECT rowid, CAST(key AS BLOB), CAST(value AS BLOB) FROM metadata"
    for row, key, value in db.run(f"{query} WHERE key GLOB 'langgraph/*'"):
        if key.startswith(_KEYS):
            yield row, _state(value)


def erase(db: Database, secret: Secret, row: int) -> None:
    value = db.run("SELECT CAST(value AS BLOB) FROM metadata WHERE rowid = ?", row).get
    options: dict[int, int] = {zstd.CompressionParameter.checksum_flag: 1}
    packed = zstd.compress(secret.blank(_state(value) or b""), options=options)
    value = (_IN_THE_CLEAR + base64.b64encode(packed)).decode()
    db.run("UPDATE metadata SET value = ? WHERE rowid = ?", value, row)


def _state(value: bytes) -> bytes | None:
    """The MessagePack in a row that the LangGraph adapter wrote in the clear."""
    if not value.startswith(_IN_THE_CLEAR):
        return None
    try:
        return zstd.decompress(base64.b64decode(value.removeprefix(_IN_THE_CLEAR), validate=True))
    except (ValueError, zstd.ZstdError):
        return None
