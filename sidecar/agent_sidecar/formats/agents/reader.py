"""What the module of one transcript format provides."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar, NamedTuple

from ..jsonl import Record
from .event_writer import EventWriter

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Origin(NamedTuple):
    """The tool's own ids: of a file's session, and of its parent if it is a subagent's."""

    id: str | None
    parent: str | None = None


class Reader(ABC):
    """One is made for each session, and is given that session's records in order."""

    tool: ClassVar[str]

    def __init__(self, log: EventWriter, *, is_subagent: bool) -> None:
        self.log = log
        self.is_subagent = is_subagent
        self.subagents: dict[str, dict[str, str | None]] = {}
        """Fields of each subagent's summary, as far as its parent's records tell them."""

    @staticmethod
    @abstractmethod
    def recognizes(record: Record) -> bool: ...

    @staticmethod
    @abstractmethod
    def origin(path: Path, head: list[Record]) -> Origin: ...

    @abstractmethod
    def read(self, record: Record) -> None: ...

    def subagent_of(self, record: Record) -> str | None:
        """The subagent that a record in its parent's file belongs to."""
        return None

    def subagent_files(self, path: Path, origin: Origin) -> Iterable[Path]:
        return ()

    def finish(self) -> None:
        return None

    def keep_if_unread(self, record: Record) -> None:
        if not self.log.written:
            self.log.add("source_record", record)
