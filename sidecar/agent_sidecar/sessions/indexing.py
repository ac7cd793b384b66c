"""Putting a session's words into the index: read from its file, or handed over by an import."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from agent_sidecar_protocol import ErrorKind, SidecarError, disk_name

from ..history.tool_text import tool_text
from ..store import catalogue, events, file_edits, search_index, search_words, summary, tool_blocks
from ..store.database import Database
from ..store.failures import as_sidecar_errors
from ..store.search_index import Document
from ..store.summary import Summary
from ..store.tool_blocks import Block
from ..support import files
from . import cataloguing, hits
from .storage import Storage

logger = logging.getLogger(__name__)

# These bound how long an import keeps the catalogue locked, while others may want to list.
_SMALL_SESSION_BYTES = 2 * 1024 * 1024
_BATCH_SESSIONS, _BATCH_UNPREPARED, _BATCH_CHARACTERS = 64, 16, 2_000_000

_Words = tuple[Document | Block, str]


def index(storage: Storage, db: Database, folder: str) -> None:
    """A damaged session gives what it can."""
    number = search_index.number_of(db, folder)
    documents, blocks = search_index.documents(db, number), search_index.blocks(db, number)

    def new_words() -> Iterator[_Words]:
        with skipping_unreadable(), storage.data_dir.looking_into(folder) as found:
            if found:
                yield from _new_words(*found, documents, blocks, {})

    for part, words in new_words():
        search_index.add(db, number, part, words)
    for document_id in documents.values():
        search_index.remove(db, document_id)
    for block_id in blocks.values():
        search_index.remove_block(db, block_id)
    search_index.mark_indexed(db, folder)


@contextmanager
def skipping_unreadable() -> Iterator[None]:
    """Not on a full disk: that passes, and must not look like a session without matches."""
    try:
        with as_sidecar_errors():
            yield
    except SidecarError as error:
        if error.kind is ErrorKind.DISK_FULL:
            raise


class Prepared(NamedTuple):
    """All that the catalogue keeps of a session."""

    entry: catalogue.Entry
    words: list[_Words]


def prepare(db: Database, payloads: Mapping[int, Any]) -> Prepared:
    """For one who has just written a session, and still has its events' payloads by number."""
    session = summary.read(db)
    words = list(_new_words(db, session, {}, {}, payloads))
    return Prepared(cataloguing.entry_of(db, session), words)


class Batch:
    """Does for the sessions of an import, many at a time, what the next search would have to.

    What it leaves out, or fails to do, is left to that search.
    """

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._folders: set[str] = set()
        self._prepared: dict[str, Prepared] = {}
        self._fingerprints: dict[str, str | None] = {}
        self._characters = 0

    def offer(self, prepared: Prepared, draft: Path) -> None:
        """It spares reading the session back, if that is still this file, unchanged."""
        folder = disk_name(prepared.entry.summary.id)
        self._prepared[folder] = prepared
        self._fingerprints[folder] = cataloguing.fingerprint_of(str(draft))
        self._characters += sum(len(words) for _, words in prepared.words)

    def add(self, sessions: list[str]) -> None:
        self._folders.update(map(disk_name, sessions))
        if (
            len(self._prepared) >= _BATCH_SESSIONS
            or len(self._folders - self._prepared.keys()) >= _BATCH_UNPREPARED
            or self._characters >= _BATCH_CHARACTERS
            or not self._storage.data_dir.catalogue.exists()  # it is made by reading all there is
        ):
            self.flush()

    def flush(self) -> None:
        try:
            with as_sidecar_errors():
                self._index_small(self._folders - self._store_prepared())
        except SidecarError as error:
            logger.warning("indexing is left to the next search (%s)", error.kind)
        self._folders, self._prepared, self._fingerprints, self._characters = set(), {}, {}, 0

    def _store_prepared(self) -> set[str]:
        if not self._prepared:
            return set()
        with cataloguing.entering(self._storage, self._fingerprints) as (db, unchanged):
            # All the entries come first, as each makes FTS5 write out what it has gathered.
            for folder in unchanged:
                catalogue.remove(db, folder)
                catalogue.put(db, folder, self._fingerprints[folder], self._prepared[folder].entry)
                search_index.mark_indexed(db, folder)
            numbers = {folder: search_index.number_of(db, folder) for folder in unchanged}
            for folder, number in numbers.items():
                for part, words in self._prepared[folder].words:
                    search_index.add(db, number, part, words)
        return set(unchanged)

    def _index_small(self, folders: set[str]) -> None:
        storage, sessions = self._storage, self._storage.data_dir.sessions
        small = {one for one in folders if files.size_under(sessions / one) < _SMALL_SESSION_BYTES}

        def index_stale(db: Database) -> None:
            for folder in small.intersection(search_index.stale_folders(db)):
                index(storage, db, folder)

        if small:
            cataloguing.query(storage, index_stale)


def _new_words(
    db: Database,
    session: Summary,
    documents: dict[Document, int],
    blocks: dict[Block, int],
    payloads: Mapping[int, Any],
) -> Iterator[_Words]:
    """Takes what is still there out of `documents` and `blocks`. `payloads` need not be read."""
    for document in _documents(db, session):
        if documents.pop(document, None) is None:
            yield document, search_words.in_order(hits.text_of(db, document, payloads))
    for block in list(tool_blocks.every(db)):
        if blocks.pop(block, None) is None:
            uses = tool_blocks.read(db, block.start, payloads)
            text = "\n".join([tool_text(use.type, use.payload) for use in uses])
            yield block, search_words.in_any_order(text)


def _documents(db: Database, session: Summary) -> Iterator[Document]:
    if session.title:
        yield Document("title", session.title, 0)
    for path, at in file_edits.paths_since(db, None).items():
        yield Document("path", path, at or session.created_at)
    for kind in (events.MESSAGE, hits.COMMAND):
        for sequence, at in events.times(db, kind):
            yield Document(kind, str(sequence), at)
