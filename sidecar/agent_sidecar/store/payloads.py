"""An event's JSON on disk: long strings go to the content store, and a long rest is compressed."""

import json
import re
from typing import Any

from agent_sidecar_protocol import ErrorKind, SidecarError
from agent_sidecar_protocol.framing import to_json

from . import contents
from .database import Database

_LONG_STRING_BYTES = 2048
_WORTH_COMPRESSING_BYTES = 512
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"')
# Neither can occur in JSON: a bare NUL anywhere, or the first byte of a zstd frame at its start.
_GAP = b"\0"
_COMPRESSED = b"\x28"


def pack(db: Database, payload: Any) -> tuple[bytes, list[int]]:
    """The bytes to store, and the contents that fill their gaps."""
    data = to_json(payload).encode("utf-8", "backslashreplace")
    strings: list[int] = []

    def set_aside(string: re.Match[bytes]) -> bytes:
        if len(string[0]) < _LONG_STRING_BYTES:
            return string[0]
        strings.append(contents.put(db, string[0], None).id)
        return _GAP

    if len(data) >= _LONG_STRING_BYTES:
        data = _STRING.sub(set_aside, data)
    if len(data) >= _WORTH_COMPRESSING_BYTES:
        data = contents.compress(data, None)
    return data, strings


def link(db: Database, sequence: int, strings: list[int]) -> None:
    for gap, content in enumerate(strings):
        db.run("INSERT INTO event_strings VALUES (?, ?, ?)", sequence, gap, content)


def unpack(db: Database, sequence: int, data: bytes) -> tuple[Any, int]:
    """The payload, and its size as JSON."""
    try:
        if data.startswith(_COMPRESSED):
            data = contents.decompress(data, None)
        if _GAP in data:
            query = "SELECT content FROM event_strings WHERE event = ? ORDER BY gap"
            strings = [contents.read(db, content) for content in db.column(query, sequence)]
            pieces = zip(data.split(_GAP), [*strings, b""], strict=True)
            data = b"".join(part for piece in pieces for part in piece)
        return json.loads(data.decode()), len(data)
    except ValueError:
        raise SidecarError(ErrorKind.CORRUPT, f"event {sequence} is damaged") from None
