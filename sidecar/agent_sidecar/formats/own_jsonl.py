"""Our own JSONL, out and in. Each line stands alone: `{"agentSidecar": kind, ...fields}`."""

from collections.abc import Generator, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import attrs

from agent_sidecar_protocol import (
    ErrorKind,
    Event,
    LocalTurn,
    ReviewedFile,
    SidecarError,
    Turn,
)
from agent_sidecar_protocol.converter import converter, from_wire
from agent_sidecar_protocol.framing import to_json
from agent_sidecar_protocol.table import SessionRef

from ..store import events, summary
from ..store.database import Database
from ..store.summary import Summary
from ..store.whole_file import dump
from ..support.task import Task
from .format import Format, Import
from .jsonl import Record, read_lines
from .whole_session import Attachment, Stage, read_attachments, take_in

_VERSION = 1
_TAG = "agentSidecar"
_LINES_PER_STEP = 1000
_MAX_NUMBER = 2**53


@attrs.frozen(kw_only=True)
class _Header:
    version: int
    session: SessionRef
    summary: Summary
    last_sequence: int = 0
    inherited_through: int = 0


_CLASSES: dict[str, type] = {
    "session": _Header,
    "turn": Turn,
    "turnData": dump.TurnData,
    "localTurn": LocalTurn,
    "metadata": dump.Metadata,
    "draft": dump.Draft,
    "review": ReviewedFile,
    "edit": dump.DatedEdit,
    "event": Event,
    "attachment": Attachment,
}
_KINDS = {cls: kind for kind, cls in _CLASSES.items()}


def _lines(db: Database, attached: dict[str, Path]) -> Generator[str, None, None]:
    about = attrs.evolve(summary.read(db), owner=None)
    header = _Header(
        version=_VERSION,
        session=about.id,
        summary=about,
        last_sequence=events.last_sequence(db),
        inherited_through=events.inherited_through(db),
    )
    for item in chain([header], dump.items(db), read_attachments(attached)):
        yield to_json({_TAG: _KINDS[type(item)], **converter.unstructure(item)})


def _read(file: Import) -> None:
    task, path = file.task, file.path

    def fill(stage: Stage) -> None:
        written_at = path.stat().st_mtime_ns // 1000  # all that is known without the header
        summary.write(stage.db, Summary(id=path.stem, created_at=written_at, updated_at=written_at))
        has_header = False
        for number, item in _items(task, path, stage.warnings):
            if isinstance(item, _Header):
                if has_header:
                    message = f"{path}: line {number} starts a second session; keep one to a file"
                    raise SidecarError(ErrorKind.FOREIGN_FORMAT, message)
                has_header = True
                summary.write(stage.db, attrs.evolve(item.summary, id=item.session))
                dump.reserve_sequences(stage.db, item.last_sequence, item.inherited_through)
            elif isinstance(item, Attachment):
                stage.attach(item)
            else:
                dump.put(stage.db, item)

    take_in(file, fill)


def _items(task: Task, path: Path, warnings: list[str]) -> Iterator[tuple[int, Any]]:
    def skip(number: int, reason: object = "it is no JSON object") -> None:
        warnings.append(f"{path}: line {number} is skipped: {reason}")

    size = path.stat().st_size or 1
    with path.open("rb") as file:
        for line in read_lines(file, skip):
            if line.number % _LINES_PER_STEP == 1:
                task.step(f"reading {path}", 0.8 * min(line.offset / size, 1))
            try:
                yield line.number, _item(path, line.record)
            except ValueError as error:
                skip(line.number, error)


def _item(path: Path, record: Record) -> Any:
    """Raises ValueError for a line that is to be skipped."""
    if (cls := _CLASSES.get(str(record.get(_TAG)))) is None:
        raise ValueError("it is no known record")
    if cls is _Header and type(version := record.get("version")) is int and version > _VERSION:
        message = f"{path} was exported by a newer release: upgrade agent-sidecar"
        raise SidecarError(ErrorKind.NEWER_FORMAT, message)
    try:
        item: Any = from_wire(record, cls)
    except SidecarError as error:
        raise ValueError(error.message.replace("params.", "")) from None
    match item:
        case Event() if not (0 < item.sequence < _MAX_NUMBER and abs(item.at) < _MAX_NUMBER):
            raise ValueError("its number or time is out of range")
        case _Header() if not 0 <= item.last_sequence < _MAX_NUMBER:
            raise ValueError("its last number is out of range")
        case Attachment(name=""):
            raise ValueError("it has no name")
    return item


FORMAT = Format(
    name="jsonl",
    recognizes=lambda file: any(_TAG in record for record in file.head),
    read=_read,
    write=lambda out: out.write_lines(_lines(out.db, out.attachments), "\n"),
)
