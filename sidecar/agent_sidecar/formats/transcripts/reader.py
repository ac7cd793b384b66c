"""What the module of one agent provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import attrs

from agent_sidecar_protocol import Event, SessionKind

from ...store.bookmarks import session_of
from ..format import Import
from ..jsonl import Record
from .event_writer import EventWriter


class Origin(NamedTuple):
    """The agent's own ids for a session and its parent."""

    id: str | None
    parent: str | None = None
    kind: SessionKind = "child"
    """What it is to that parent."""
    cwd: str | None = None
    """Given only where the id is unique in no more than this folder."""

    @property
    def is_subagent(self) -> bool:
        return self.parent is not None and self.kind == "child"


@attrs.define
class Reader(ABC):
    """It is given one session's records in order, and writes what they mean to `log`.

    A subclass's fields are saved as JSON between imports, so they must stay small. They name an
    event by its id, since a repair may give it another number.
    """

    tool: ClassVar[str]

    log: EventWriter
    origin: Origin

    @classmethod
    def session_id(cls, own: str | None) -> str:
        return session_of(cls.tool, own)

    @staticmethod
    @abstractmethod
    def recognizes(record: Record) -> bool: ...

    @staticmethod
    @abstractmethod
    def origin_of(path: Path, head: list[Record]) -> Origin: ...

    @abstractmethod
    def read(self, record: Record) -> None: ...

    @staticmethod
    def earlier_records(file: Import) -> Iterable[Record]:
        """The part of a session's history that lies in other files."""
        return ()

    def read_beside(self, path: Path) -> None:
        """Note what the agent keeps outside the transcript, such as a title."""
        return

    def subagent_of(self, record: Record) -> str | None:
        """The session of the subagent that a record in its parent's file belongs to."""
        return None

    def subagent_session(self, agent: str) -> str:
        """For a subagent whose id is unique only within this session."""
        return self.session_id(f"{agent}.{self.origin.id}")

    def subagent_files(self, path: Path) -> Iterable[Path]:
        return ()

    def is_injected(self, event: Event) -> bool:
        """Whether an older reader took for a prompt what the agent had written itself."""
        return False

    def replay(self, event: Event) -> None:
        """Write an event of an older reader again, or better, when its source has gone."""
        self.log.copy(event)

    def state(self) -> dict[str, Any]:
        fields = attrs.asdict(self, recurse=False)
        return {name: value for name, value in fields.items() if name not in ("log", "origin")}
