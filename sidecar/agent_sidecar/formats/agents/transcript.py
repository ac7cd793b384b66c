"""Importing one transcript: telling its format, and streaming it into its sessions."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import attrs

from agent_sidecar_protocol import disk_name

from ...history import turn_state
from ...sessions import family
from ...sessions.storage import Storage
from ...store import children, events, session_file, summary
from ...store.database import Database
from ...store.summary import Summary
from ...support.layout import DATABASE
from ...support.task import Task
from .. import jsonl
from ..format import Facts, Format, Import
from ..jsonl import Line
from .event_writer import EventWriter, fingerprint
from .reader import UUID, Origin, Reader

_STEP_BYTES = 1024 * 1024
_MAX_WARNINGS = 100


def transcript_format(reader: type[Reader], folders: Callable[[], Iterable[Path]]) -> Format:
    return Format(
        name=reader.tool,
        folders=folders,
        recognizes=lambda file: any(map(reader.recognizes, file.head)),
        read=lambda file: _import(reader, file),
    )


def _import(reader: type[Reader], file: Import) -> None:
    path = file.path
    own, parent = reader.origin(path, file.head)
    if not own:  # its first line is lost, but each tool also puts the id in the path
        named = UUID.findall(path.parent.name if path.stem == "events" else path.stem)
        own = named[-1] if named else fingerprint(file.head[0])
    one = Transcript(path, reader, Origin(own, parent), file.sessions, file.warnings)
    if one.session in file.trashed and not file.storage.data_dir.exists(one.session):
        file.warnings.append(f"{path} is passed over: its session is in the trash")
        return
    try:
        one.run(file.storage, file.task, file.subagents.get(own, {}))
    finally:
        file.added_events += one.added_events
    file.next_files = dict.fromkeys(one.subagent_files, one.subagents)


@attrs.define
class Transcript:
    """After `run`, its fields tell what was done."""

    path: Path
    format: type[Reader]
    origin: Origin
    sessions: list[str] = attrs.Factory(list)
    warnings: list[str] = attrs.Factory(list)
    added_events: int = 0
    subagents: dict[str, Facts] = attrs.Factory(dict)
    subagent_files: list[Path] = attrs.Factory(list)
    _inline: "defaultdict[str, array[int]]" = attrs.Factory(lambda: defaultdict(lambda: array("q")))

    @property
    def session(self) -> str:
        return self._session_id(self.origin.id)

    def run(self, storage: Storage, task: Task, facts: Facts) -> None:
        """Inline subagents are read afterwards, so that one database is open at a time."""
        own, parent = self.origin
        session = self.session
        with self.path.open("rb") as file:
            lines = self._with_progress(task, jsonl.read_lines(file, self._skipped))
            reader = self._write(
                storage, session, parent and self._session_id(parent), facts, lines
            )
            self.subagents = {f"{agent}.{own}": one for agent, one in reader.subagents.items()}
            for agent, places in self._inline.items():
                lines = self._with_progress(task, _lines_at(file, places))
                known = reader.subagents.get(agent, {})
                self._write(storage, self._session_id(f"{agent}.{own}"), session, known, lines)
        self.subagent_files = list(reader.subagent_files(self.path, self.origin))

    def _session_id(self, own: str | None) -> str:
        """The tool's id comes first, so that a prefix of it finds the session."""
        return disk_name(f"{own}.{self.format.tool}".lower())

    def _write(
        self,
        storage: Storage,
        session: str,
        parent: str | None,
        facts: Facts,
        lines: Iterable[Line],
    ) -> Reader:
        wanted = Summary(id=session, host=self.format.tool)
        if parent is not None:
            above = next(family.line_from(storage, parent), Summary(id=parent))
            wanted = family.descendant(above, wanted, "child")
        is_new = not storage.data_dir.exists(session)
        with _creating(storage, wanted) if is_new else storage.writing_quietly(session) as db:
            before = events.last_sequence(db)
            modified = self.path.stat().st_mtime_ns // 1000
            log = EventWriter(db, modified)
            log.note(**facts)
            reader = self.format(log, is_subagent=parent is not None)
            self._read(reader, lines)
            # Its tool may still be at work on an unfinished turn: no host should take that over.
            if events.last_sequence(db) > before and turn_state.was_cut_short(db):
                log.add("session_exit", {"kind": "normal", "reason": "imported"}, "exit")
            _describe(log, modified, is_new=is_new)
            added = events.last_sequence(db) - before
        self.sessions.append(session)
        self.added_events += added
        if parent is not None and storage.data_dir.exists(parent):
            with storage.writing_quietly(parent) as db:
                children.add(db, session)
        return reader

    def _read(self, reader: Reader, lines: Iterable[Line]) -> None:
        for number, offset, record in lines:
            if not reader.is_subagent and (agent := reader.subagent_of(record)):
                self._inline[agent].extend((number, offset))
                continue
            try:
                reader.read(record)
            except (ValueError, RecursionError):  # such as a number that JSON cannot hold
                self._skipped(number)
        reader.finish()

    def _with_progress(self, task: Task, lines: Iterable[Line]) -> Iterator[Line]:
        size, reported = self.path.stat().st_size, 0
        for line in lines:
            if line.offset - reported >= _STEP_BYTES:
                reported = line.offset
                task.step(self.path.name, reported / max(size, reported))
            yield line

    def _skipped(self, number: int) -> None:
        if len(self.warnings) < _MAX_WARNINGS:
            self.warnings.append(f"{self.path}: line {number} is no JSON record, and was skipped")
        elif len(self.warnings) == _MAX_WARNINGS:
            self.warnings.append(f"{self.path}: more lines were skipped, from line {number} on")


def _lines_at(file: BinaryIO, places: "array[int]") -> Iterator[Line]:
    for number, offset in zip(places[::2], places[1::2], strict=True):
        file.seek(offset)
        if record := jsonl.parse(file.readline()):
            yield Line(number, offset, record)


@contextmanager
def _creating(storage: Storage, wanted: Summary) -> Iterator[Database]:
    with (
        storage.data_dir.new_folder(wanted.id) as folder,
        session_file.draft(folder / DATABASE) as db,
    ):
        summary.write(db, wanted)
        yield db


def _describe(log: EventWriter, modified: int, *, is_new: bool) -> None:
    stored, latest = summary.read(log.db), log.last_time or modified
    facts: Facts = {"created_at": log.first_time or modified, "updated_at": latest, **log.facts}
    if not is_new:  # the user may have renamed it, moved it or gone on with it
        facts = {name: value for name, value in facts.items() if getattr(stored, name) is None}
        if latest > stored.updated_at:
            facts |= {"model": log.facts.get("model"), "updated_at": latest}
    summary.update(log.db, **facts)
