"""Searching all sessions. A search first indexes what has changed, so a write never has to."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from agent_sidecar_protocol import (
    ErrorKind,
    Event,
    Hit,
    SearchResult,
    SearchSessions,
    SidecarError,
    disk_name,
)
from agent_sidecar_protocol.framing import well_formed
from agent_sidecar_protocol.limits import MAX_PAGE_SIZE

from ..history.message_text import message_text, payload_text
from ..store import catalogue, events, file_edits, search_index
from ..store.database import Database
from ..store.failures import as_sidecar_errors
from ..store.search_index import Document, Filters
from ..store.summary import Summary
from ..support import clock, files
from ..support.task import Task
from . import cataloguing
from .storage import Storage

# How long the catalogue is kept locked at a time, while others may want to list.
_INDEXING_SECONDS = 1
_SMALL_SESSION_BYTES = 2 * 1024 * 1024
_SNIPPET_BEFORE, _SNIPPET_LENGTH = 50, 200


def search(storage: Storage, task: Task, request: SearchSessions) -> SearchResult:
    terms = search_index.terms_of(request.query)
    if not terms and not request.file:
        return SearchResult(hits=[])
    filters = Filters(request.cwd, request.file, request.after, request.before)
    most_stale = 1

    def index_then_find(db: Database) -> list[tuple[str, Document]] | int:
        """Gives the number of sessions still to index, if its time runs out."""
        if ErrorKind.DISK_FULL.value in catalogue.problems(db).values():
            raise SidecarError(ErrorKind.DISK_FULL, "there is no room to open every session")
        stale = search_index.stale_folders(db)
        deadline = time.monotonic() + _INDEXING_SECONDS
        for done, folder in enumerate(stale):
            if done and time.monotonic() > deadline and not db.is_in_memory:
                return len(stale) - done
            _index(storage, db, folder)
        return search_index.best(db, terms, filters, min(request.limit, MAX_PAGE_SIZE))

    while isinstance(found := cataloguing.query(storage, index_then_find), int):
        most_stale = max(most_stale, found)
        task.step("indexing sessions", 1 - found / most_stale)
        time.sleep(0.005)  # longer than a waiting process sleeps between its tries
    hits = (_hit(storage, session, document, terms) for session, document in found)
    return SearchResult(hits=[hit for hit in hits if hit])


def index_small(storage: Storage, sessions: Iterable[str]) -> None:
    """Do now, for some sessions, what the next search would. A large one would hold up a list."""
    folders = {disk_name(one) for one in sessions if _size(storage, one) < _SMALL_SESSION_BYTES}

    def index(db: Database) -> None:
        for folder in folders.intersection(search_index.stale_folders(db)):
            _index(storage, db, folder)

    cataloguing.query(storage, index)


def _size(storage: Storage, session: str) -> int:
    return files.size_under(storage.data_dir.database(session))


@contextmanager
def _skipping_unreadable() -> Iterator[None]:
    """Not on a full disk: that passes, and must not look like a session without matches."""
    try:
        with as_sidecar_errors():
            yield
    except SidecarError as error:
        if error.kind is ErrorKind.DISK_FULL:
            raise


def _index(storage: Storage, db: Database, folder: str) -> None:
    number = search_index.number_of(db, folder)
    indexed = search_index.documents(db, number)
    for document, text in _new_documents(storage, folder, indexed):
        search_index.add(db, number, document, text)
    for document_id in indexed.values():
        search_index.remove(db, document_id)
    search_index.mark_indexed(db, folder)


def _new_documents(
    storage: Storage, folder: str, indexed: dict[Document, int]
) -> Iterator[tuple[Document, str]]:
    """Takes those that are still there out of `indexed`. A damaged session gives what it can."""
    with _skipping_unreadable(), storage.data_dir.looking_into(folder) as found:
        if found:
            for document in _documents(*found):
                if indexed.pop(document, None) is None:
                    yield document, _text(found[0], document)


def _documents(db: Database, session: Summary) -> Iterator[Document]:
    if session.title:
        yield Document("title", session.title, 0)
    for path, at in file_edits.paths_since(db, None).items():
        yield Document("path", path, at or session.created_at)
    for sequence, at in events.times(db, events.MESSAGE):
        yield Document("message", str(sequence), at)


def _text(db: Database, document: Document) -> str:
    is_message = document.kind == "message"
    return payload_text(events.read(db, int(document.key)).payload) if is_message else document.key


def _read(db: Database, document: Document) -> tuple[str, Event | None]:
    if document.kind != "message":
        return document.key, None
    if not events.exists(db, int(document.key)):
        raise SidecarError(ErrorKind.CONFLICT, "the message was deleted just now")
    message = events.read(db, int(document.key))
    return message_text(message), message


def _hit(storage: Storage, session_id: str, document: Document, terms: list[str]) -> Hit | None:
    with _skipping_unreadable(), storage.data_dir.reading(session_id) as (db, session):
        text, message = _read(db, document)
        kind: Any = document.kind
        return Hit(
            session=session_id,
            title=session.title,
            cwd=session.cwd,
            kind=kind,
            snippet=_snippet(text, terms),
            sequence=message.sequence if message else None,
            turn_id=message.turn_id if message else None,
            at=clock.milliseconds(document.at),
        )
    return None


def _snippet(text: str, terms: list[str]) -> str:
    """Around the first place where a term stands as typed, or else one of its words."""
    words = [word for term in terms for word in re.findall(r"\w+", term)]
    places = (re.search(re.escape(sought), text, re.IGNORECASE) for sought in (*terms, *words))
    start = max(next((place.start() for place in places if place), 0) - _SNIPPET_BEFORE, 0)
    end = start + _SNIPPET_LENGTH
    line = " ".join(well_formed(text[start:end]).split())
    return f"{'…' if start else ''}{line}{'…' if end < len(text) else ''}"
