"""The records of one session, wherever they lie, and the place up to which they have been read."""

import hashlib
import itertools
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO

import attrs

from agent_sidecar_protocol import ErrorKind, SidecarError

from .. import jsonl
from ..format import Import
from ..jsonl import Record

_STEP_BYTES = 1024 * 1024
_CHECKED_BYTES = 2048
_MAX_WARNINGS = 100
_MAX_TORN_TRIES = 50


@attrs.define(kw_only=True)
class Transcript(ABC):
    name: str
    """Tells it from the other sources of its session."""
    stamp: str
    began: int
    """The time to give the records that come before any with a time of its own."""
    place: Any = None
    """After `records`, where the next import can go on. None makes that one start again."""

    def can_go_on(self, place: Any) -> bool:
        """Whether all up to a place is still as it was read."""
        return False

    @abstractmethod
    def records(self, place: Any) -> Iterator[Record]:
        """From a place that `can_go_on` has accepted, or with None from the start."""


@attrs.define(kw_only=True)
class Document(Transcript):
    """A transcript that is read whole each time that it changes."""

    read: Callable[[], Iterable[Record]]

    def records(self, place: Any) -> Iterator[Record]:
        return iter(self.read())


@attrs.define(kw_only=True)
class LogFile(Transcript):
    """A file of JSON lines that grows at its end."""

    file: Import
    recognizes: Callable[[Record], bool]
    earlier: Callable[[], Iterable[Record]] = tuple
    """The records that come before the file's own, from other files."""

    def can_go_on(self, place: Any) -> bool:
        with self.file.path.open("rb") as file:
            status = os.fstat(file.fileno())
            if status.st_size <= place["offset"] and status.st_mtime_ns != place["modified"]:
                return False  # it was written to, and has not grown
            return bool(_check(file, place["offset"]) == place["check"])

    def records(self, place: Any) -> Iterator[Record]:
        path = self.file.path
        if place is None:
            yield from self.earlier()
        offset, line = (place["offset"], place["line"]) if place else (0, 1)
        try:
            with jsonl.open_lines(path) as file:
                status = os.fstat(file.fileno())
                file.seek(reported := offset)
                for data in file:
                    if record := jsonl.parse(data) or self._salvage(data, line):
                        yield record
                    elif not data.endswith(b"\n"):
                        break  # its writer may yet finish it
                    offset, line = offset + len(data), line + data.endswith(b"\n")
                    if offset - reported >= _STEP_BYTES:
                        reported = offset
                        self.file.task.step(path.name, offset / max(status.st_size, offset))
                if path.suffix != ".zst":
                    self.place = {"offset": offset, "line": line, "modified": status.st_mtime_ns}
                    self.place["check"] = _check(file, offset)
        except jsonl.UNPACKING_ERRORS as error:
            raise SidecarError(ErrorKind.CORRUPT, f"{path} cannot be unpacked: {error}") from None

    def _salvage(self, data: bytes, line: int) -> Record | None:
        """A writer that was killed leaves half a line, and the next record is added to that."""
        if jsonl.trimmed(data) in (b"", b"{}"):
            return None
        starts = itertools.islice(re.finditer(rb'\{\s*"', data), 1, _MAX_TORN_TRIES)
        found = (jsonl.parse(data[start.start() :]) for start in starts if data.endswith(b"\n"))
        record = next((one for one in found if one and self.recognizes(one)), None)
        warnings, path = self.file.warnings, self.file.path
        if len(warnings) < _MAX_WARNINGS:
            problem = "begins with half a record, which" if record else "is no JSON record, and"
            warnings.append(f"{path}: line {line} {problem} was skipped")
        elif len(warnings) == _MAX_WARNINGS:
            warnings.append(f"{path}: more lines were skipped, from line {line} on")
        return record


def _check(file: BinaryIO, offset: int) -> str:
    """Differs once the file is another one, or has other bytes at its start or before `offset`."""
    digest = hashlib.sha256(b"%d" % os.fstat(file.fileno()).st_ino)
    for start in (0, max(offset - _CHECKED_BYTES, 0)):
        file.seek(start)
        digest.update(file.read(min(_CHECKED_BYTES, offset)))
    return digest.hexdigest()[:24]
