"""The records of a transcript, a line at a time, and tolerant ways to look into them."""

import itertools
import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

Record = dict[str, Any]

_HEAD_LINES = 100
_HEAD_BYTES = 32 * 1024 * 1024
_EPOCH = datetime.fromtimestamp(0, UTC)


class Line(NamedTuple):
    number: int
    offset: int
    record: Record


def read_lines(file: BinaryIO, skipped: Callable[[int], None]) -> Iterator[Line]:
    """`skipped` hears the number of each line that is neither blank nor a JSON object."""
    offset = 0
    for number, data in enumerate(file, 1):
        if (record := parse(data)) is not None:
            yield Line(number, offset, record)
        elif data.strip():
            skipped(number)
        offset += len(data)


def first_records(path: Path) -> list[Record]:
    """Within bounds, since the file may be anything."""
    with path.open("rb") as file:
        lines = iter(lambda: file.readline(max(_HEAD_BYTES - file.tell(), 0)), b"")
        filled = itertools.islice(filter(bytes.strip, lines), _HEAD_LINES)
        return list(filter(None, map(parse, filled)))


def parse(data: bytes) -> Record | None:
    try:
        record = json.loads(data, parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def part(value: Any, *keys: str) -> Record:
    """The object at the end of some keys, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def string(record: Record, key: str) -> str | None:
    value = record.get(key)
    return value if isinstance(value, str) else None


def number(record: Record, key: str) -> float:
    value = record.get(key)
    return value if isinstance(value, int | float) and abs(value) < 10**12 else 0


def time_of(record: Record) -> int | None:
    """In microseconds. A time without a zone is UTC."""
    try:
        time = datetime.fromisoformat(string(record, "timestamp") or "")
    except ValueError:
        return None
    return (time.replace(tzinfo=time.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
