"""Bringing one session up to date with its transcript, in one transaction.

A transcript that has grown is read on from its bookmark. Any other is read from its start, into a
new session or into a scratch copy that is then merged with the stored one.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

import attrs

from agent_sidecar_protocol import ErrorKind, SidecarError
from agent_sidecar_protocol._conversation import as_title

from ...history.message_text import message_text
from ...sessions import indexing, undo
from ...sessions.storage import Storage
from ...store import bookmarks, captures, events, merging, session_file, stand_ins, summary
from ...store.bookmarks import Bookmark
from ...store.database import Database
from ...store.summary import Summary
from ...support import files
from ...support.fingerprints import Fingerprints
from ...support.layout import DATABASE
from ..format import Facts, Import
from ..homes import READERS_VERSION
from .event_writer import EventWriter, Progress, TitleRank
from .inline import InlineSubagents
from .reader import Origin, Reader
from .transcript import Transcript

_ENOUGH_RECORDS = 20
"""Fewer new records than this say little of a format."""


@attrs.define
class Update:
    """`inline` takes the records that belong to subagents. `run` gives the reader as it ended."""

    file: Import
    format: type[Reader]
    origin: Origin
    session: str
    transcript: Transcript
    inline: InlineSubagents | None = None
    told: Facts = attrs.Factory(dict)
    """What the parent's records say of a subagent."""

    def run(self) -> Reader:
        storage = self.file.storage
        if not storage.data_dir.exists(self.session):
            with storage.data_dir.new_folder(self.session) as folder:
                reader = self._create(folder / DATABASE)
            self.file.added_events += reader.log.added
            return reader
        with storage.writing_quietly(self.session) as db:
            reader = self._update(db, current_bookmark(db, self.session))
            if captures.read(db):
                stand_ins.replace_matched(db)
            return reader

    def _create(self, path: Path) -> Reader:
        batch, prepared = self.file.batch, None
        with session_file.draft(path, small_pages=True) as db:
            summary.write(db, Summary(id=self.session, host=self.format.tool))
            reader = self._new_reader(db, Progress(), None)
            reader.log.payloads = {} if batch else None
            self._read(reader, None)
            describe(db, reader, is_new=True)
            self._mark(db, reader, {})
            if reader.log.payloads is not None:
                prepared = indexing.prepare(db, reader.log.payloads)
                reader.log.payloads = None
        files.backdate(path)
        if batch and prepared:
            batch.offer(prepared, path)
        return reader

    def _update(self, db: Database, mark: Bookmark | None) -> Reader:
        transcript, cwd = self.transcript, summary.read(db).cwd
        if mark is None:
            return self._read_again(db, None)
        reader = self._new_reader(db, Progress(**mark.progress), cwd, **mark.reader)
        if mark.stamps.get(transcript.name) == transcript.stamp:
            return reader
        if mark.source != transcript.name or not (mark.place and transcript.can_go_on(mark.place)):
            return self._read_again(db, mark)
        self._read(reader, mark.place)
        describe(db, reader, is_new=False)
        self._mark(db, reader, mark.stamps)
        self.file.added_events += reader.log.added
        return reader

    def _read_again(self, db: Database, mark: Bookmark | None) -> Reader:
        transcript, stamps = self.transcript, mark.stamps if mark else {}
        is_same_source = mark is not None and mark.source == transcript.name
        with scratch_session(self.file.storage, self.session) as new:
            reader = self._read(self._new_reader(new, Progress(), summary.read(db).cwd), None)
            log = reader.log
            is_stub = not events.last_of(new, *events.CONVERSATION)
            if mark and not is_same_source and (is_stub or merging.has_nothing_new(db, new)):
                bookmarks.write(db, attrs.evolve(mark, stamps=self._stamps(stamps)))
                return reader
            before = self._times_read(db)
            reading = merging.Reading(new, log.keys, log.times, before, is_same_source)
            self.file.added_events += merge(db, reader, reading, mark)
        self._mark(db, reader, stamps)
        return reader

    def _times_read(self, db: Database) -> range:
        """The first release kept no bookmark, but its rewinds saved what they removed."""
        if mark := bookmarks.read(db, self.session):
            first, last = mark.progress["first_time"], mark.progress["last_time"]
            return range(first, last + 1) if first and last else range(0)
        folder = self.file.storage.data_dir.folder(self.session)
        saved = map(merging.times_imported, undo.saved_conversations(folder))
        return max(saved, key=len, default=range(0))

    def _new_reader(
        self, db: Database, progress: Progress, cwd: str | None, **state: object
    ) -> Reader:
        erased = Fingerprints(self.file.storage.data_dir.root)
        log = EventWriter(db, progress, self.transcript.began, cwd, erased)
        if self.origin.parent:
            log.note_first(parent=self.origin.parent, kind=self.origin.kind)
        log.note_first(**{name: one for name, one in self.told.items() if name != "title"})
        log.title("generated", self.told.get("title"))
        return self.format(log, self.origin, **state)

    def _read(self, reader: Reader, place: object) -> Reader:
        reader.read_beside(self.file.path)
        before = attrs.evolve(reader.log.progress)
        inline = None if self.origin.is_subagent else self.inline
        for record in self.transcript.records(place):
            try:
                if inline and (agent := reader.subagent_of(record)):
                    inline.add(agent, record, reader)
                else:
                    reader.read(record)
            except (ValueError, RecursionError):  # such as a number that JSON cannot hold
                number = reader.log.progress.records
                self.file.warnings.append(f"{self.file.path}: record {number} cannot be stored")
        reader.log.finish()
        if inline:  # first, so that the parent's bookmark never passes what a kill has lost
            inline.store(reader, is_whole=place is None)
        if drift := _drift(reader, before):
            self.file.warnings.append(f"{self.file.path}: {drift}")
        return reader

    def _stamps(self, earlier: dict[str, str]) -> dict[str, str]:
        return earlier | {self.transcript.name: self.transcript.stamp}

    def _mark(self, db: Database, reader: Reader, stamps: dict[str, str]) -> None:
        mark = bookmark_of(reader, self.session)
        mark.source, mark.place = self.transcript.name, self.transcript.place
        mark.stamps = self._stamps(stamps)
        bookmarks.write(db, mark)


def current_bookmark(db: Database, session: str) -> Bookmark | None:
    """None also if older readers wrote it."""
    mark = bookmarks.read(db, session)
    if mark and mark.version > READERS_VERSION:
        message = f"a newer release imported {session!r}: upgrade agent-sidecar"
        raise SidecarError(ErrorKind.NEWER_FORMAT, message)
    return mark if mark and mark.version == READERS_VERSION else None


def bookmark_of(reader: Reader, session: str) -> Bookmark:
    progress, state = attrs.asdict(reader.log.progress, recurse=False), reader.state()
    if erased := reader.log.erased:
        progress, state = json.loads(erased.erase_note(json.dumps([progress, state])))
    return Bookmark(session=session, version=READERS_VERSION, progress=progress, reader=state)


@contextmanager
def scratch_session(storage: Storage, session: str) -> Iterator[Database]:
    with storage.data_dir.presence.scratch() as folder, session_file.draft(folder / DATABASE) as db:
        summary.write(db, Summary(id=session))
        yield db


def merge(db: Database, reader: Reader, reading: merging.Reading, mark: Bookmark | None) -> int:
    """Returns how many events are new."""
    progress, title = reader.log.progress, summary.read(db).title
    if mark:
        progress.stored_title = mark.progress["stored_title"]
    elif title in reader.log.titles or title == _title_of_first_release(db):
        progress.stored_title = title
    merged = merging.merge(db, reading)
    progress.turn = merged.turn_ids.get(progress.turn or "", progress.turn)
    describe(db, reader, is_new=False)
    return merged.added


def describe(db: Database, reader: Reader, *, is_new: bool) -> None:
    """Fill in the summary. What the user has renamed, moved or gone on with stays theirs."""
    progress, stored = reader.log.progress, summary.read(db)
    latest = progress.last_time or reader.log.at
    facts: Facts = dict(progress.facts)
    if "parent" in facts:
        parent = reader.session_id(facts["parent"])
        facts |= {"parent": parent, "root": parent, "depth": int(facts["kind"] == "child")}
    if is_new:
        facts |= {"created_at": progress.first_time or latest, "updated_at": latest}
    else:
        of_parent = () if stored.parent else ("kind", "depth")
        facts = {k: v for k, v in facts.items() if getattr(stored, k) is None or k in of_parent}
        if latest > stored.updated_at and progress.last_time:
            facts |= {"model": progress.facts.get("model"), "updated_at": latest}
    title = next(filter(None, map(progress.titles.get, get_args(TitleRank))), None)
    if title and stored.title in (None, progress.stored_title):
        facts["title"] = progress.stored_title = title
    summary.update(db, **facts)


def _title_of_first_release(db: Database) -> str | None:
    """Its readers took whatever they saw as the first prompt, even if the agent had injected it."""
    messages = events.every(db, events.MESSAGE)
    first = next((one for one in messages if events.field(one, "role") == "user"), None)
    return as_title(message_text(first)) if first else None


def _drift(reader: Reader, before: Progress) -> str | None:
    """Why the agent's format seems to have changed, if it does, perhaps only since `before`."""
    progress = reader.log.progress
    new = progress.records - before.records
    if progress.unknown_records * 2 > progress.records:
        problem = "most of its records are of unknown kinds"
    elif (progress.unknown_records - before.unknown_records) * 2 > max(new, _ENOUGH_RECORDS):
        problem = "most of its new records are of unknown kinds"
    elif progress.replies_to_unknown > before.replies_to_unknown:
        problem = "it has replies to records of unknown kinds, which may be prompts"
    elif progress.replies and not progress.prompts and not reader.origin.is_subagent:
        problem = "it has replies but no prompts"
    elif progress.prompts > 1 and progress.unknown_records and not progress.replies:
        problem = "it has prompts but no replies, and records of unknown kinds"
    else:
        return None
    tool = f"{reader.tool} {progress.tool_version or 'of an unknown version'}"
    return f"{problem}: {tool} may write a format that this release cannot read in full"
