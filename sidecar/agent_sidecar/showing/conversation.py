"""A session as the entries that a person reads. Abandoned branches are left out."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile
from typing import Any, NamedTuple

import attrs

import agent_sidecar_protocol as wire

from ..history import event_log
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

_STEP_PAST_THE_END = 16


class _Stored(NamedTuple):
    folder: str | None
    turns: list[wire.Turn]
    local: list[wire.LocalTurn]
    page: Callable[..., wire.EventPage]
    """It takes the params of `event/list`."""
    edits: Callable[[str | None], list[wire.FileEditInfo]]
    """Those of a turn, or all."""
    content: Callable[[wire.FileEditInfo], wire.FileEditContent | None]


def of_session(db: Database, turns: range | None = None, *, redact: bool = False) -> list[Entry]:
    """`turns` has turn numbers, which count from 1: the third alone is `range(3, 4)`."""
    about = summary.read(db)
    stored = _Stored(
        about.cwd,
        stored_turns.list_all(db),
        local_turns.list_all(db),
        lambda **params: event_log.page(db, wire.ListEvents(session=about.id, raw=True, **params)),
        partial(file_edits.list_matching, db, None),
        lambda edit: file_edits.read_content(db, edit.tool_call_id, edit.file_path),
    )
    return _entries(stored, turns, redact)


def through_calls(
    call: Callable[[Any], Any], session: str, turns: range | None = None, *, redact: bool = False
) -> list[Entry]:
    """The same, for a front door, which has calls and no database. The session must be open."""
    stored = _Stored(
        call(wire.GetSessionInfo(session=session)).cwd,
        call(wire.ListTurns(session=session)),
        call(wire.ListLocalTurns(session=session)),
        lambda **params: call(wire.ListEvents(session=session, raw=True, **params)),
        lambda turn: call(wire.ListFileEdits(session=session, turn_id=turn)),
        lambda edit: call(
            wire.ReadFileEditContent(
                session=session, tool_call_id=edit.tool_call_id, file_path=edit.file_path
            )
        ),
    )
    return _entries(stored, turns, redact)


def _live(stored: _Stored, after: int | None = 0, **params: int) -> Iterator[wire.Event]:
    while after is not None:
        page = stored.page(after=after, **params)
        yield from (one for one in page.events if not one.abandoned and is_shown(one.type))
        after = page.next_cursor


def _stretch(stored: _Stored, wanted: range) -> Iterator[wire.Event]:
    """The part of the log with these turns, and with the next, which may answer their calls."""
    edges = [0] if 0 in wanted else []
    for turn in _ids(stored, range(wanted.start, wanted.stop + 1)):
        for from_the_end in (False, True):
            page = stored.page(turn_id=turn, newest_first=from_the_end, limit=1)
            edges += (one.sequence for one in page.events)
    if edges:
        yield from _live(stored, max(min(edges) - 1, 0), before=max(edges) + 1)
        later = _live(stored, max(edges), limit=_STEP_PAST_THE_END)
        yield from takewhile(lambda event: event.turn_id is None, later)


def _ids(stored: _Stored, numbers: range) -> list[str]:
    return [turn.turn_id for turn in stored.turns[max(numbers.start - 1, 0) : numbers.stop - 1]]


def _entries(stored: _Stored, wanted: range | None, redact: bool) -> list[Entry]:
    numbers = {turn.turn_id: number for number, turn in enumerate(stored.turns, 1)}
    folder = stored.folder or ""
    clean: Callable[[str], str] = redaction.redact_text if redact else str
    entries: list[Entry] = []
    called: dict[str, Entry] = {}
    turn = 0
    live = _live(stored) if wanted is None else _stretch(stored, wanted)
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
            _append(entries, entry)
            if item.type == events.TOOL_CALL:
                called[call_id(item)] = entry
    made = defaultdict(list)
    for id in [None] if wanted is None else _ids(stored, wanted):
        for edit in stored.edits(id):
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


def _append(entries: list[Entry], new: Entry) -> None:
    """A slash command that the model answered is stored as a prompt too, which takes its place."""
    place = len(entries) - 1
    while new.kind == "prompt" and place >= 0 and entries[place].turn == new.turn:
        old = entries[place]
        if old.kind == "command" and old.subject == short(new.prose):
            entries[place] = attrs.evolve(new, result=old.event, at=old.at)
            return
        if old.kind != "context":
            break
        place -= 1
    entries.append(new)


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
