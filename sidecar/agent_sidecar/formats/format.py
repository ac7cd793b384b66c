"""The shape of a format. Each format's module has one, named `FORMAT`, and `registry` lists it."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import attrs

from agent_sidecar_protocol import Imported

from ..sessions.storage import Storage
from ..store.database import Database
from ..support.task import Task
from . import jsonl

T = TypeVar("T")
Facts = dict[str, Any]
"""Fields of a session's summary."""

_PARTS_PER_STEP = 1000


@attrs.define(slots=False)
class Import:
    """One file on its way in. The format that reads it says here what came of it."""

    storage: Storage
    task: Task
    path: Path
    subagents: dict[str, Facts]
    """What a parent's transcript said of the subagents that this file may hold."""
    trashed: set[str]
    """Sessions that are not to come back."""
    sessions: list[str] = attrs.Factory(list)
    warnings: list[str] = attrs.Factory(list)
    added_events: int = 0
    next_files: dict[Path, dict[str, Facts]] = attrs.Factory(dict)
    """Files that belong with this one, each with its `subagents`."""

    @cached_property
    def head(self) -> list[jsonl.Record]:
        """The first records, if the file has one JSON object to a line."""
        return jsonl.first_records(self.path)

    def add(self, done: Imported) -> None:
        self.sessions += done.sessions
        self.warnings += done.warnings
        self.added_events += done.added_events


@attrs.frozen
class Export:
    """One session on its way out, to a new file at `path`."""

    db: Database
    attachments: dict[str, Path]
    task: Task
    path: Path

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
    folders: Callable[[], Iterable[Path]] = tuple
    """Where its program keeps sessions on this machine."""
    recognizes: Callable[[Import], bool] | None = None
    read: Callable[[Import], None] | None = None
    write: Callable[[Export], None] | None = None


def home_folder(variable: str, in_home: str) -> Path:
    """A program's own folder, which an environment variable may move."""
    return Path(os.path.abspath(os.path.expanduser(os.environ.get(variable) or f"~/{in_home}")))
