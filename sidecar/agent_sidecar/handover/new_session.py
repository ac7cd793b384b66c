"""What an agent's module is given to write, and the means to write it."""

import json
import uuid
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import attrs

from ..formats.agents import handed_over
from ..formats.jsonl import Record
from ..support import files
from ..support.presence import Presence
from .dialogue import Message

WRITER = "agent-sidecar"


class Written(NamedTuple):
    session: str
    """The agent's own id for it."""
    command: list[str]


def new_id() -> str:
    return str(uuid.uuid4())


@attrs.frozen(kw_only=True)
class NewSession:
    source: str
    title: str | None
    folder: Path
    messages: list[Message]
    """The first is a prompt."""
    presence: Presence
    time: datetime = attrs.Factory(lambda: datetime.now(UTC))
    """Of every record. That is how a reader tells them from those that the agent adds."""

    @property
    def timestamp(self) -> str:
        return self.time.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    @property
    def milliseconds(self) -> int:
        return int(self.time.timestamp() * 1000)

    def mark(self, session: str) -> Record:
        return handed_over.mark(self.source, session)

    def chained(self, records: Iterable[Record], id_key: str, parent_key: str) -> Iterator[Record]:
        """Each with a fresh id, the time, and the id of the one before."""
        parent = None
        for record in records:
            yield record | {
                parent_key: parent,
                id_key: (own := new_id()),
                "timestamp": self.timestamp,
            }
            parent = own

    def write_lines(self, path: Path, records: Iterable[Record]) -> None:
        lines = (json.dumps(record, separators=(",", ":")) + "\n" for record in records)
        self.write_file(path, "".join(lines).encode())

    def write_file(self, path: Path, content: bytes) -> None:
        """It appears whole or not at all, and never in place of another."""
        files.make_folder(path.parent)
        with self.presence.draft_beside(path) as name, files.new_file(path, name) as draft:
            draft.write_bytes(content)
