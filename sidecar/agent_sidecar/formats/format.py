"""The shape of a format. Each format's module has one, named `FORMAT`, and `registry` lists it."""

import os
from collections.abc import Callable, Container, Generator, Iterable, Iterator
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import attrs

from agent_sidecar_protocol import ErrorKind, SidecarError, disk_name

from ..sessions.storage import Storage
from ..store.database import Database
from ..support.task import Task
from . import jsonl
from .outcome import Outcome

if TYPE_CHECKING:
    from ..sessions.indexing import Batch
    from ..showing.entries import Entry
    from ..showing.front import Front

T = TypeVar("T")
Facts = dict[str, Any]
"""Fields of a session's summary."""

_PARTS_PER_STEP = 1000
_MAX_DOCUMENT_BYTES = 512 * 2**20


@attrs.define(slots=False)
class Import(Outcome):
    """One file on its way in. The format that reads it says here what came of it."""

    storage: Storage
    task: Task
    path: Path
    stamp: str
    """Differs once the file has changed. It was taken before any of the file was read."""
    unwanted: Container[str]
    """The folder names of deleted sessions that are not to come back."""
    only: str | None = None
    """Of a file with many sessions, the one that is wanted, with its subagents."""
    batch: "Batch | None" = None
    """Given where new sessions are indexed at once, and not by the next search."""
    next_files: list[Path] = attrs.Factory(list)
    """Files that belong with this one."""

    @property
    def name(self) -> str:
        return os.path.abspath(self.path)

    @cached_property
    def modified(self) -> int:
        return self.path.stat().st_mtime_ns // 1000

    @cached_property
    def head(self) -> list[jsonl.Record]:
        """The first records, if the file has one JSON object to a line."""
        return jsonl.first_records(self.path)

    @cached_property
    def document(self) -> jsonl.Record:
        """The whole of a `.json` file, if it is one object, and else an empty one."""
        is_json = self.path.suffix.lower() == ".json"
        if is_json and self.path.stat().st_size > _MAX_DOCUMENT_BYTES:
            limit = f"{_MAX_DOCUMENT_BYTES // 2**20} MiB"
            raise SidecarError(ErrorKind.TOO_LARGE, f"{self.path} is one JSON text of over {limit}")
        return (is_json and jsonl.parse(self.path.read_bytes())) or {}

    def passes_over(self, session: str) -> bool:
        """Whether a session is to stay deleted. If so, that is noted."""
        if disk_name(session) in self.unwanted and not self.storage.data_dir.exists(session):
            self.deleted.append(session)
            return True
        return False


@attrs.frozen
class Export:
    """One session on its way out, to a new file at `path`."""

    db: Database
    attachments: dict[str, Path]
    task: Task
    path: Path
    turns: range | None = None
    redact: bool = False

    def shown(self) -> tuple["Front", list["Entry"]]:
        """What a format for reading has to write."""
        from ..showing import conversation, front

        return (
            front.of_session(self.db, self.turns, redact=self.redact),
            conversation.of_session(self.db, self.turns, redact=self.redact),
        )

    def in_steps(self, parts: Iterable[T]) -> Iterator[T]:
        """The same parts, with a chance to cancel now and then."""
        for number, part in enumerate(parts):
            if number % _PARTS_PER_STEP == 0:
                self.task.step("exporting", 0)
            yield part

    def write_lines(self, lines: Generator[str, None, None], end: str) -> None:
        """Write text. `lines` is always closed, since it holds a cursor open."""
        # A lone surrogate is only ever inside a JSON string, where Python's escape is JSON's too.
        with (
            closing(lines),
            self.path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file,
        ):
            file.writelines(line + end for line in self.in_steps(lines))


@attrs.frozen(kw_only=True)
class Format:
    """A file format. To be read it needs `recognizes` and `read`, and to be written `write`."""

    name: str
    recognizes: Callable[[Import], bool] | None = None
    read: Callable[[Import], None] | None = None
    repair: Callable[[Storage, str], int] | None = None
    """Mends a session that older readers imported, without its source."""
    write: Callable[[Export], None] | None = None
    is_for_reading: bool = False
    """Only such a format can be redacted, or hold some turns alone."""
