"""A match as a person needs it: a snippet of its text, and its place in the session."""

import bisect
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from agent_sidecar_protocol import Event, Hit
from agent_sidecar_protocol.framing import well_formed

from ..history.message_text import payload_text
from ..history.tool_text import command_text, tool_text
from ..store import events, file_edits, search_words, turn_events, turns
from ..store.database import Database
from ..store.search_index import Document
from ..store.summary import Summary
from ..support import clock

COMMAND = "command"
_KINDS = {events.TOOL_CALL: "toolCall", events.TOOL_RESULT: "toolResult", "context": "toolResult"}
_SNIPPET_BEFORE, _SNIPPET_LENGTH = 50, 200
_ABANDONED = "(abandoned) "


def text_of(db: Database, document: Document, known: Mapping[int, Any]) -> str:
    """`known` has the payloads that need not be read, by their events' numbers."""
    if _is_event(document) and (payload := known.get(int(document.key))):
        return _text(document.kind, payload)
    return _read(db, document)[0]


def describe(
    db: Database, session: Summary, documents: list[Document], terms: list[str]
) -> list[Hit]:
    """An event that has been deleted since it was found is left out."""
    turn_ids, hits = turns.ids(db), []
    for document in documents:
        if _is_event(document) and not events.exists(db, int(document.key)):
            continue
        text, event = _read(db, document)
        number = _turn_number(db, turn_ids, document, event)
        place = f"@{number}:{event.sequence}" if event else f"@{number}"
        kind: Any = _KINDS.get(document.kind, document.kind)
        hit = Hit(
            session=session.id,
            title=session.title,
            cwd=session.cwd,
            kind=kind,
            snippet=_ABANDONED * bool(event and event.abandoned) + _snippet(text, terms),
            sequence=event.sequence if event else None,
            turn_id=event.turn_id if event else None,
            at=clock.milliseconds(document.at),
            turn_number=number or None,
            place=place if number or event else None,
            tool=session.host,
        )
        hits.append(hit)
    return hits


def _is_event(document: Document) -> bool:
    return document.kind not in ("title", "path")


def _read(db: Database, document: Document) -> tuple[str, Event | None]:
    if not _is_event(document):
        return document.key, None
    event = events.read(db, int(document.key))
    return _text(document.kind, event.payload), event


def _text(kind: str, payload: Any) -> str:
    if kind in _KINDS:
        return tool_text(kind, payload)
    return command_text(payload) if kind == COMMAND else payload_text(payload)


def _turn_number(db: Database, ids: dict[int, str], document: Document, event: Event | None) -> int:
    """0 where there is none. An event that names no turn is in the one during which it came."""
    positions = list(ids)
    if event is None:
        position = file_edits.last_turn_of(db, document.key) if document.kind == "path" else None
        return 0 if position is None else bisect.bisect(positions, position)
    if event.turn_id is not None:
        return list(ids.values()).index(event.turn_id) + 1
    return bisect.bisect(
        positions, event.sequence, key=lambda one: turn_events.first_from_turn(db, one)
    )


def _snippet(text: str, terms: list[str]) -> str:
    """Around the first place where the query stands as typed, or else a term, or else a word."""
    text = unicodedata.normalize("NFC", text)
    start = max(_first_place(text, terms) - _SNIPPET_BEFORE, 0)
    end = start + _SNIPPET_LENGTH
    line = " ".join(well_formed(text[start:end]).split())
    return f"{'…' if start else ''}{line}{'…' if end < len(text) else ''}"


def _first_place(text: str, terms: list[str]) -> int:
    plain = _plain(text)
    words = [word for term in terms for word in search_words.words_of(term)]
    places = (plain.find(_plain(sought)) for sought in (" ".join(terms), *terms, *words))
    place = next((place for place in places if place >= 0), 0)
    if text.isascii():
        return place
    return bisect.bisect_left(range(len(text)), place, key=lambda end: len(_plain(text[:end])))


def _plain(text: str) -> str:
    """Without case, accents or special forms, which may change its length."""
    if text.isascii():
        return text.lower()
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).casefold()
