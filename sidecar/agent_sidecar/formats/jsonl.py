"""Files with one JSON object to a line, and tolerant ways to look into such records."""

import codecs
import itertools
import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast

import msgspec

from agent_sidecar_protocol._content import number as number
from agent_sidecar_protocol._content import part as part
from agent_sidecar_protocol._content import parts as parts
from agent_sidecar_protocol._content import string as string

from ..store.contents import zstd

Record = dict[str, Any]

UNPACKING_ERRORS = (zstd.ZstdError, EOFError)

_HEAD_RECORDS, _HEAD_LINES, _HEAD_BYTES = 20, 100, 32 * 1024 * 1024
_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)
_decode = msgspec.json.Decoder().decode


class Line(NamedTuple):
    number: int
    offset: int
    record: Record


def open_lines(path: Path) -> BinaryIO:
    """A file that may be compressed, as its suffix says."""
    return cast(BinaryIO, zstd.open(path)) if path.suffix == ".zst" else path.open("rb")


def read_lines(file: BinaryIO, skipped: Callable[[int], None]) -> Iterator[Line]:
    """`skipped` hears the number of each line that is neither blank nor a JSON object."""
    offset = 0
    for line, data in enumerate(file, 1):
        if (record := parse(data)) is not None:
            yield Line(line, offset, record)
        elif trimmed(data):
            skipped(line)
        offset += len(data)


def first_records(path: Path) -> list[Record]:
    """Within bounds, since the file may be anything."""
    try:
        with open_lines(path) as file:
            lines = iter(lambda: file.readline(max(_HEAD_BYTES - file.tell(), 0)), b"")
            filled = itertools.islice(filter(bytes.strip, lines), _HEAD_LINES)
            # UTF-16 has zero bytes. Its lines would parse, but one byte out of step and garbled.
            records = (parse(line) for line in filled if b"\0" not in line)
            return list(itertools.islice(filter(None, records), _HEAD_RECORDS))
    except UNPACKING_ERRORS:
        return []


def trimmed(line: bytes) -> bytes:
    return line.removeprefix(codecs.BOM_UTF8).strip()


def parse(data: bytes | str) -> Record | None:
    try:
        record = _decode(data)
    except (ValueError, RecursionError, msgspec.DecodeError):
        try:  # it takes a byte-order mark and lone surrogates too
            record = json.loads(data, parse_constant=lambda _: None)
        except (ValueError, RecursionError):
            return None
    return record if isinstance(record, dict) else None


def microseconds(time: Any) -> int | None:
    """Of an ISO time, which is UTC where it has no zone, or of milliseconds since 1970."""
    if type(time) is int:
        return time * 1000 if 0 < time < 10**14 else None
    try:
        moment = datetime.fromisoformat(time)
    except (TypeError, ValueError):
        return None
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND
