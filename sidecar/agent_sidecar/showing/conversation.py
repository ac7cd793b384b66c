"""A session as the entries that a person reads. Abandoned branches are left out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import attrs

import agent_sidecar_protocol as wire

from ..history.local_entries import LocalEntry, among, placed
from ..history.turn_state import call_id
from ..store import events, file_edits, local_turns, summary
from ..store import turns as stored_turns
from ..store.database import Database
from ..support import redaction
from . import calls, diffs
from .entries import Diff, Entry, short
from .event_entries import entry_of, is_shown
from .values import decoded, redacted, unwrapped


class _Stored(NamedTuple):
    folder: str | None
    turns: list[wire.Turn]
    local: list[wire.LocalTurn]
    events: Iterable[wire.Event]
    edits: list[wire.FileEditInfo]
    content: Callable[[wire.FileEditInfo], wire.FileEditContent | None]


def of_session(db: Database, turns: range | None = None, *, redact: bool = False) -> list[Entry]:
    """`turns` has turn numbers, which count from 1: the third alone is `range(3, 4)`."""
    with closing(events.forward(db, 0)) as log:
        stored = _Stored(
            summary.read(db).cwd,
            stored_turns.list_all(db),
            local_turns.list_all(db),
            (event for event, _ in log),
            file_edits.list_matching(db),
            lambda edit: file_edits.read_content(db, edit.tool_call_id, edit.file_path),
        )
        return _entries(stored, turns, redact)


def through_calls(
    call: Callable[[Any], Any], session: str, turns: range | None = None, *, redact: bool = False
) -> list[Entry]:
    """The same, for a front door, which has calls and no database. The session must be open."""

    def log() -> Iterator[wire.Event]:
        after = 0
        while after is not None:
            page = call(wire.ListEvents(session=session, after=after, raw=True))
            yield from page.events
            after = page.next_cursor

    stored = _Stored(
        call(wire.GetSessionInfo(session=session)).cwd,
        call(wire.ListTurns(session=session)),
        call(wire.ListLocalTurns(session=session)),
        log(),
        call(wire.ListFileEdits(session=session)),
        lambda edit: call(
            wire.ReadFileEditContent(
                session=session, tool_call_id=edit.tool_call_id, file_path=edit.file_path
            )
        ),
    )
    return _entries(stored, turns, redact)


def _entries(stored: _Stored, wanted: range | None, redact: bool) -> list[Entry]:
    numbers = {turn.turn_id: number for number, turn in enumerate(stored.turns, 1)}
    folder = stored.folder or ""
    clean: Callable[[str], str] = redaction.redact_text if redact else str
    entries: list[Entry] = []
    called: dict[str, Entry] = {}
    turn = 0
    live = (event for event in stored.events if not event.abandoned and is_shown(event.type))
    for item in among(live, stored.turns, placed(stored.turns, stored.local)):
        if isinstance(item, LocalEntry):
            if wanted is None or (item.after in wanted and item.after + 1 in wanted):
                entries.append(Entry("local", "Local turn", output=item.text, turn=item.after))
            continue
        turn = numbers.get(item.turn_id or "", turn)  # an event that names none is in the last
        call = called.get(call_id(item)) if item.type == events.TOOL_RESULT else None
        if call and not call.result:
            calls.answer(call, _payload(item, redact))
            call.result = item.sequence
        elif (wanted is None or turn in wanted) and (
            entry := _entry(item.type, _payload(item, redact), folder)
        ):
            entry.turn, entry.event, entry.at = turn, item.sequence, item.at
            entries.append(entry)
            if item.type == events.TOOL_CALL:
                called[call_id(item)] = entry
    made = defaultdict(list)
    for edit in stored.edits:
        if wanted is None or numbers.get(edit.turn_id, 0) in wanted:
            diff = diffs.of_edit(edit, stored.content(edit), clean)
            made[numbers.get(edit.turn_id, 0), edit.tool_call_id].append(diff)
    _add_edits(entries, called, made)
    for entry in entries:
        entry.diffs = [one._replace(path=calls.relative(one.path, folder)) for one in entry.diffs]
    return list(map(_redacted, entries)) if redact else entries


def _payload(event: wire.Event, redact: bool) -> Any:
    """It is redacted before anything is cut, since half a secret is not recognised."""
    payload = unwrapped(event.payload) if event.type == events.TOOL_RESULT else event.payload
    if redact and isinstance(payload, dict) and "arguments" in payload:
        payload = payload | {"arguments": decoded(payload["arguments"])}
    return redacted(payload) if redact else payload


def _entry(type: str, payload: Any, folder: str) -> Entry | None:
    if type == events.TOOL_CALL:
        return calls.of_call(payload, folder)
    if type == events.TOOL_RESULT:
        entry = Entry("tool", "Result", short(calls.of_call(payload, folder).label))
        calls.answer(entry, payload)
        return entry
    return entry_of(type, payload)


def _add_edits(
    entries: list[Entry], called: dict[str, Entry], made: dict[tuple[int, str], list[Diff]]
) -> None:
    """Stored edits go to their call, or else to the end of their turn."""
    for (turn, id), found in made.items():
        if call := called.get(id):
            # A call's own strings may hold a secret without the name that gives it away.
            if not call.diffs or any(one.lines or one.note == diffs.ONLY_SECRETS for one in found):
                call.diffs = found
            continue
        place = len(entries)
        while place and (entries[place - 1].turn, entries[place - 1].kind == "local") > (
            turn,
            False,
        ):
            place -= 1
        entries.insert(place, Entry("edit", "Edited", diffs=found, turn=turn))


def _redacted(entry: Entry) -> Entry:
    """Once more as it is shown, for what no payload held."""
    texts: dict[str, Any] = {
        name: redaction.redact_text(getattr(entry, name))
        for name in ("subject", "prose", "details", "output")
    }
    if any(redaction.holds_secrets(one.path) for one in entry.diffs):  # both may quote the edit
        texts |= {name: texts[name] and redaction.REDACTED for name in ("details", "output")}
    return attrs.evolve(entry, diffs=list(map(diffs.redacted, entry.diffs)), **texts)
