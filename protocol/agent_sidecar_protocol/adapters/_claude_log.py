"""What the Claude store reads from an open session: its last entries, its cuts and its summary."""

import json
from typing import NamedTuple

from claude_agent_sdk import SessionKey, SessionSummaryEntry, fold_session_summary

from .. import Event, GetMetadata, ListEvents, ListTurns, NewEvent, SetMetadata
from .._claude import first_kept
from .._content import Block, part, string, text_of
from .._conversation import compaction
from ..client import AsyncSidecar
from . import _items

_SUMMARY = "claudeAgentSdk.foldedSummary"


class Summary(NamedTuple):
    """The SDK's summary, its title if that has changed, and the call that saves it."""

    entry: SessionSummaryEntry
    new_title: str | None
    saving: SetMetadata


async def recent(sidecar: AsyncSidecar, session: str, entries: list[Block]) -> list[Event]:
    """The last items: back to each one that these entries follow, and to the model's last reply.

    So they include whichever of the entries is stored already.
    """
    names = {string(entry, "uuid") for entry in entries} - {None}
    parents = {string(entry, "parentUuid") for entry in entries if "parentUuid" in entry} - names
    needs_reply = any("message" in entry for entry in entries)
    found = []
    async for event in _items.backward(sidecar, session, [_items.ITEM]):
        found.append(event)
        if name := string(event.payload, "uuid"):
            parents.discard(name)
        needs_reply &= event.payload.get("type") != "assistant"
        if not (parents or needs_reply):
            break
    return found[::-1]


async def last_turn_began(sidecar: AsyncSidecar, session: str) -> str:
    """The time that the first entry of the last turn gives, or an empty text."""
    for turn in (await sidecar.call(ListTurns(session=session)))[-1:]:
        listing = ListEvents(
            session=session, turn_id=turn.turn_id, types=[_items.ITEM], limit=1, raw=True
        )
        for event in (await sidecar.call(listing)).events:
            return string(event.payload, "timestamp") or ""
    return ""


async def compactions(sidecar: AsyncSidecar, session: str, entries: list[Block]) -> list[NewEvent]:
    """An event for each compaction among these entries, which have been stored."""
    wanted = {string(entry, "uuid") for entry in entries if entry.get("isCompactSummary")}
    found: list[Event] = []
    cutoffs: dict[int, int] = {}
    kept: dict[str | None, int] = {}  # the first entry that each compaction has left in place
    is_at_summary = False
    if not wanted:
        return []
    async for event in _items.backward(sidecar, session, [_items.ITEM]):
        entry, name = event.payload, string(event.payload, "uuid")
        if entry.get("isCompactSummary") and name in wanted:
            wanted.remove(name)
            found.append(event)
            cutoffs[event.sequence], is_at_summary = event.sequence, True
        elif is_at_summary and entry.get("subtype") == "compact_boundary":
            is_at_summary = False
            if first := first_kept(entry):
                kept[first] = found[-1].sequence
        elif name in kept:
            cutoffs[kept.pop(name)] = event.sequence - 1
        if not (wanted or is_at_summary or kept):
            break
    return [_compaction(summary, cutoffs[summary.sequence]) for summary in reversed(found)]


def _compaction(summary: Event, cutoff: int) -> NewEvent:
    meaning = compaction(text_of(part(summary.payload, "message").get("content")), cutoff)
    return _items.events_of(None, [meaning], summary.turn_id, _items.item_id_of(summary) or None)[1]


async def summary(sidecar: AsyncSidecar, session: str, key: SessionKey) -> Summary:
    """A kill may have left the saved one behind, and a rewind or a fork makes it worthless."""
    turns = [turn.turn_id for turn in await sidecar.call(ListTurns(session=session))]
    text = await sidecar.call(GetMetadata(session=session, key=_SUMMARY))
    saved = json.loads(text or "{}")
    is_current = (
        saved.get("session") == session
        and saved["lastTurn"] == turns[: saved["turns"]][-1:]
        and await _has_event(sidecar, session, saved["through"])
    )
    before, through = (saved["entry"], saved["through"]) if is_current else (None, 0)
    later = await _items.read(sidecar, session, through)
    entry = fold_session_summary(before, key, [event.payload for event in later])
    through = later[-1].sequence if later else through
    title = _title(entry)
    value = {
        "entry": entry,
        "session": session,
        "through": through,
        "turns": len(turns),
        "lastTurn": turns[-1:],
    }
    saving = SetMetadata(session=session, key=_SUMMARY, value=json.dumps(value))
    return Summary(entry, None if title == _title(saved.get("entry")) else title, saving)


async def _has_event(sidecar: AsyncSidecar, session: str, sequence: int) -> bool:
    listing = ListEvents(session=session, after=max(sequence - 1, 0), before=sequence + 1, raw=True)
    return bool((await sidecar.call(listing)).events)


def _title(entry: SessionSummaryEntry | None) -> str | None:
    facts = part(entry, "data")
    return string(facts, "custom_title") or string(facts, "ai_title")
