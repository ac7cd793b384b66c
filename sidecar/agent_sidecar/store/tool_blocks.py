"""A session's tool calls and results, in the blocks by which search indexes them."""

import zlib
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

from . import payloads
from .database import Database, Row
from .events import SOURCE_RECORD, TOOL_CALL, TOOL_RESULT

_LENGTH = 256
"""In event numbers. Longer blocks make the index smaller, and leave a search more to read."""
# What a person's own command printed, such as `!make`, is the context that follows it.
_IS_TOOL_USE = f"""(+type IN ('{TOOL_CALL}', '{TOOL_RESULT}') OR +type = 'context' AND 'command' = (
    SELECT type FROM events AS earlier
    WHERE earlier.sequence < events.sequence AND +earlier.type != '{SOURCE_RECORD}'
    ORDER BY earlier.sequence DESC LIMIT 1
))"""


class Block(NamedTuple):
    """`checksum` differs once any of its events does."""

    start: int
    checksum: int
    first_at: int
    last_at: int


class ToolUse(NamedTuple):
    sequence: int
    type: str
    at: int
    payload: Any


def every(db: Database) -> Iterator[Block]:
    rows = db.run(
        "SELECT sequence, at, payload,"
        " (SELECT group_concat(content) FROM event_strings WHERE event = sequence)"
        f" FROM events WHERE {_IS_TOOL_USE} ORDER BY sequence"
    )
    for number, members in groupby(rows, lambda row: row[0] // _LENGTH):
        checksum, times = 0, []
        for sequence, at, data, long_strings in members:
            checksum = zlib.crc32(data + f"{sequence} {at} {long_strings}".encode(), checksum)
            times.append(at)
        yield Block(number * _LENGTH, checksum, min(times), max(times))


def read(db: Database, start: int, known: Mapping[int, Any]) -> list[ToolUse]:
    """`known` has the payloads that need not be unpacked, by their events' numbers."""
    rows: list[Row] = db.run(
        "SELECT sequence, type, at, payload FROM events"
        f" WHERE sequence BETWEEN ? AND ? AND {_IS_TOOL_USE}",
        start,
        start + _LENGTH - 1,
    ).fetchall()
    return [
        ToolUse(n, type, at, known.get(n) or payloads.unpack(db, n, data)[0])
        for n, type, at, data in rows
    ]
