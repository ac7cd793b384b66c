"""An event's JSON on disk: long strings go to the content store, and a long rest is compressed."""

import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..support import fast_json
from . import contents
from .contents import zstd
from .database import Database

_LONG_STRING_BYTES = 2048
_SMALL_BYTES, _HOSTS_SMALL_BYTES = 48, 512
_STRING = re.compile(rb'"[^"]*"')
# None of these can occur in JSON: a bare NUL anywhere, or either of the others at its start.
_GAP = b"\0"
_MAGIC = b"\x28\xb5\x2f\xfd"
"""The start of a zstd frame."""
_PRIMED = b"\1"
"""Stands for `_MAGIC` in a frame that needs `payloads.zdict`. That file must never change."""

Packed = tuple[bytes, list[int]]
"""The bytes to store, and the contents that fill their gaps."""


def pack(db: Database, payload: Any) -> Packed:
    return pack_json(db, fast_json.encode(payload), _HOSTS_SMALL_BYTES)


def pack_json(db: Database, data: bytes, small_bytes: int = _SMALL_BYTES) -> Packed:
    """What is shorter than `small_bytes` is not worth the time that compressing it takes."""
    strings: list[int] = []
    if len(data) >= _LONG_STRING_BYTES:
        rest, taken = [], 0
        for start, end in _long_strings(data):
            strings.append(contents.put(db, data[start:end], None).id)
            rest.append(data[taken:start])
            taken = end
        data = _GAP.join([*rest, data[taken:]])
    if len(data) >= small_bytes:
        data = _PRIMED + _packer().compress(data, zstd.ZstdCompressor.FLUSH_FRAME)[len(_MAGIC) :]
    return data, strings


@cache
def _dictionary() -> zstd.ZstdDict:
    return zstd.ZstdDict(Path(__file__).with_name("payloads.zdict").read_bytes())


@cache
def _packer() -> zstd.ZstdCompressor:
    options: dict[int, int] = {
        zstd.CompressionParameter.dict_id_flag: 0,
        zstd.CompressionParameter.compression_level: 1,
    }
    return zstd.ZstdCompressor(options=options, zstd_dict=_dictionary().as_digested_dict)


def _long_strings(data: bytes) -> Iterator[tuple[int, int]]:
    """Where they are, quotes included. With the escapes masked, each quote opens or closes one."""
    masked = data.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    spans = map(re.Match.span, _STRING.finditer(masked))
    return ((start, end) for start, end in spans if end - start >= _LONG_STRING_BYTES)


def link(db: Database, sequence: int, strings: list[int]) -> None:
    for gap, content in enumerate(strings):
        db.run("INSERT INTO event_strings VALUES (?, ?, ?)", sequence, gap, content)


def decompressed(data: bytes) -> bytes:
    """The JSON text, with a gap for each long string."""
    if data.startswith(_PRIMED):
        return contents.unpack(_MAGIC + data[1:], _dictionary().as_digested_dict)
    return contents.decompress(data, None) if data.startswith(_MAGIC) else data


def unpack(db: Database, sequence: int, data: bytes) -> tuple[Any, int]:
    """The payload, and its size as JSON."""
    try:
        if _GAP in (data := decompressed(data)):
            query = "SELECT content FROM event_strings WHERE event = ? ORDER BY gap"
            strings = [contents.read(db, content) for content in db.column(query, sequence)]
            pieces = zip(data.split(_GAP), [*strings, b""], strict=True)
            data = b"".join(part for piece in pieces for part in piece)
        return json.loads(data.decode()), len(data)
    except ValueError:
        raise SidecarError(ErrorKind.CORRUPT, f"event {sequence} is damaged") from None
