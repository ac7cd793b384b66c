"""Searching all sessions. A search first indexes what has changed, so a write never has to."""

import time
from collections.abc import Iterator
from itertools import islice

from agent_sidecar_protocol import (
    ErrorKind,
    Hit,
    SearchResult,
    SearchSessions,
    SidecarError,
)
from agent_sidecar_protocol.limits import MAX_PAGE_SIZE

from ..history.tool_text import tool_text
from ..store import catalogue, search_index, search_words, tool_blocks
from ..store.database import Database
from ..store.search_index import Document, Filters
from ..support import clock
from ..support.task import Task
from . import cataloguing, hits, indexing
from .storage import Storage

# How long the catalogue is kept locked at a time, while others may want to list.
_INDEXING_SECONDS = 1
_MOST_HITS = 10_000

_Found = tuple[dict[str, list[Document]], dict[str, list[int]]]
"""By session, its best documents, and the blocks of tool use that may have a match."""


def search(storage: Storage, task: Task, request: SearchSessions) -> SearchResult:
    terms = search_words.terms_of(request.query)
    filters = Filters(
        request.cwd,
        request.file,
        request.after,
        request.before,
        request.tool,
        request.project,
        request.include_tool_use,
    )
    has_dates = request.after is not None or request.before is not None
    only_filters = not request.query.strip() and (has_dates or request.tool or request.project)
    if not (terms or request.file or only_filters):
        return SearchResult(hits=[])
    limit, each = min(request.limit, MAX_PAGE_SIZE), min(request.hits_per_session, MAX_PAGE_SIZE)
    documents, blocks = _find(storage, task, terms, filters, limit, each)

    def hits_in(session: str) -> list[Hit]:
        with indexing.skipping_unreadable(), storage.data_dir.reading(session) as (db, summary):
            found = documents.get(session, [])
            tool_use = _matching_tool_use(db, blocks.get(session, []), terms, filters)
            return hits.describe(db, summary, [*found, *islice(tool_use, each - len(found))], terms)
        return []

    def by_session() -> Iterator[list[Hit]]:
        sessions = [*documents, *(one for one in blocks if one not in documents)]
        reported = time.monotonic()
        for done, session in enumerate(sessions):
            if time.monotonic() > reported + _INDEXING_SECONDS:
                task.step("reading tool output", done / len(sessions))
                reported = time.monotonic()
            if found := hits_in(session):
                yield found

    every_hit = (hit for found in islice(by_session(), limit) for hit in found)
    return SearchResult(hits=list(islice(every_hit, _MOST_HITS)))


def _matching_tool_use(
    db: Database, blocks: list[int], terms: list[str], filters: Filters
) -> Iterator[Document]:
    """The index knows only that a block has the words, so its events are read. Newest first."""
    for start in blocks:
        uses = {
            use.sequence: use
            for use in tool_blocks.read(db, start, {})
            if filters.allows_time(clock.milliseconds(use.at))
        }
        texts = {sequence: tool_text(use.type, use.payload) for sequence, use in uses.items()}
        for sequence in sorted(search_words.matching(terms, texts), reverse=True):
            yield Document(uses[sequence].type, str(sequence), uses[sequence].at)


def _find(
    storage: Storage, task: Task, terms: list[str], filters: Filters, limit: int, each: int
) -> _Found:
    most_stale = 1

    def index_then_find(db: Database) -> _Found | int:
        """Gives the number of sessions still to index, if its time runs out."""
        if ErrorKind.DISK_FULL.value in catalogue.problems(db).values():
            raise SidecarError(ErrorKind.DISK_FULL, "there is no room to open every session")
        stale = search_index.stale_folders(db)
        deadline = time.monotonic() + _INDEXING_SECONDS
        for done, folder in enumerate(stale):
            if done and time.monotonic() > deadline and not db.is_in_memory:
                return len(stale) - done
            indexing.index(storage, db, folder)
        blocks = (
            search_index.likely_blocks(db, terms, filters) if terms and filters.tool_use else {}
        )
        return search_index.best(db, terms, filters, limit, each), blocks

    while isinstance(found := cataloguing.query(storage, index_then_find), int):
        most_stale = max(most_stale, found)
        task.step("indexing sessions", 1 - found / most_stale)
        time.sleep(0.005)  # longer than a waiting process sleeps between its tries
    return found
