"""LSP's base protocol: a byte stream to frame bodies, and a JSON value to a frame."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .limits import MAX_FRAME_BYTES, MAX_HEADER_BYTES

EDGE_BYTES = 64 * 1024
FRAME = b"Content-Length: %d\r\n\r\n%b"

# Searched for, not parsed by line, so that the rest of a body whose length was understated is
# passed over. JSON holds no bare line break inside a string, so a body cannot fake a header.
_LENGTH = re.compile(rb"content-length[ \t]*:[ \t]*(\d{1,10})[ \t]*\r\n", re.IGNORECASE)
_USUAL_HEADER = re.compile(rb"Content-Length: (\d{1,10})\r\n\r\n")
_SURROGATE = re.compile("[\ud800-\udfff]")

to_json = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":")
).encode


class BrokenFraming(Exception):
    """A header that cannot be read. There is no telling where the next frame starts."""


class Oversized(NamedTuple):
    """The two ends of a body that is being discarded. `tail` is None until all of it has passed."""

    head: bytes
    tail: bytes | None


class FrameReader:
    """Cuts a stream into bodies, holding at most one body in memory."""

    def __init__(self, max_bytes: float = MAX_FRAME_BYTES) -> None:
        self._max_bytes = max_bytes
        self._buffer = bytearray()
        self._length: int | None = None
        self._discarded = 0
        self._head = self._tail = b""

    @property
    def is_within_frame(self) -> bool:
        return self._length is not None or bool(self._buffer.strip())

    def feed(self, data: bytes | memoryview) -> Iterator[bytearray | Oversized]:
        buffer = self._buffer
        try:
            buffer += data
        except MemoryError:
            if self._length is None:
                raise
            self._head, self._discarded = bytes(buffer[:EDGE_BYTES]), len(buffer)
            self._tail = bytes(buffer[-EDGE_BYTES:])
            buffer[:] = data
        while buffer:
            if self._length is None:
                yield from self._take_usual_frames()
                end = buffer.find(b"\r\n\r\n", 0, MAX_HEADER_BYTES)
                if end < 0 and len(buffer) < MAX_HEADER_BYTES:
                    return
                if not (length := _LENGTH.search(buffer, 0, end + 2)):
                    raise BrokenFraming("a frame has no valid Content-Length header")
                self._length = int(length[1])
                del buffer[: end + 4]
            if self._length > self._max_bytes or self._discarded:
                yield self._discard(self._length)
            elif len(buffer) >= self._length:
                body, buffer = _split(buffer, self._length)
                self._buffer, self._length = buffer, None
                yield body
            else:
                return

    def _take_usual_frames(self) -> list[bytearray]:
        """A run of whole frames with the plainest header, in half the time that the rest take."""
        buffer, bodies, taken = self._buffer, [], 0
        available = min(len(buffer), self._max_bytes)
        while header := _USUAL_HEADER.match(buffer, taken):
            start = header.end()
            if (end := start + int(header[1])) > available:
                break
            bodies.append(buffer[start : (taken := end)])
        del buffer[:taken]
        return bodies

    def _discard(self, length: int) -> Oversized:
        part = bytes(self._buffer[: length - self._discarded])
        del self._buffer[: len(part)]
        self._discarded += len(part)
        self._head += part[: EDGE_BYTES - len(self._head)]
        self._tail = (self._tail + part)[-EDGE_BYTES:]
        if self._discarded < length:
            return Oversized(self._head, None)
        whole = Oversized(self._head, self._tail)
        self._length, self._discarded, self._head, self._tail = None, 0, b"", b""
        return whole


def _split(data: bytearray, at: int) -> tuple[bytearray, bytearray]:
    """Copies only the shorter part, as a body may be hundreds of megabytes."""
    if at < len(data) // 2:
        head = data[:at]
        del data[:at]
        return head, data
    tail = data[at:]
    del data[at:]
    return data, tail


def well_formed(text: str) -> str:
    """Replace each lone surrogate with U+FFFD."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def json_bytes(value: Any, *, well_formed_text: bool = False) -> bytes:
    text = to_json(value)
    # A lone surrogate can only be inside a string, where Python's escape for it is JSON's too.
    return (well_formed(text) if well_formed_text else text).encode("utf-8", "backslashreplace")


def frame(message: Any, *, well_formed_text: bool = False) -> bytes:
    body = json_bytes(message, well_formed_text=well_formed_text)
    return FRAME % (len(body), body)
