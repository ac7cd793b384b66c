"""Writing a transcript's records as a session's events, each under an id that a rerun repeats."""

import hashlib
from collections import Counter
from typing import Any

from agent_sidecar_protocol import CompactionPayload, FileEdit, InitPayload, NewEvent
from agent_sidecar_protocol._conversation import ToolCalls, message, reasoning
from agent_sidecar_protocol.payloads import StopReason

from ...store import events, file_edits
from ...store.database import Database
from ..jsonl import Record, time_of

_TITLE_LENGTH = 80
_TURN_WITHOUT_PROMPT = "start"


class EventWriter:
    """Call `begin` for each record, and then say what it holds."""

    def __init__(self, db: Database, fallback_time: int) -> None:
        self.db = db
        self.turn: str | None = None
        self.last = 0
        """The number of the last event, whether it was written now or by an earlier import."""
        self.key = ""
        self.written = 0
        """How many events the current record has given."""
        self.facts: dict[str, str] = {}
        """Fields of the session's summary."""
        self.first_time: int | None = None
        self.last_time: int | None = None
        self._at = fallback_time
        self._imported_through = events.last_sequence(db)
        self._twins: Counter[str] = Counter()
        self.calls = ToolCalls()
        self._reply: str | None = None
        self._counted: dict[str, float] = {}

    def begin(self, record: Record, key: str | None) -> None:
        """A record without a `key` of its own is known by its content."""
        if (at := time_of(record)) is not None:
            if at != self._at:
                self._twins.clear()  # equal records have equal times
            self._at = at
            self.first_time = min(at, self.first_time or at)
            self.last_time = max(at, self.last_time or at)
        if not key:
            digest = fingerprint(record)
            self._twins[digest] += 1
            key = f"{digest}-{self._twins[digest]}"
        self.key, self.written = key, 0

    def add(self, type: str, payload: Any, name: str | None = None) -> None:
        event_id = f"{self.key}/{name or self.written}"
        event = NewEvent(type=type, payload=payload, turn_id=self.turn, id=event_id)
        self.last = events.append(self.db, [event], self._at)[0]
        self.written += 1

    def note(self, **facts: str | None) -> None:
        self.facts.update({name: value for name, value in facts.items() if value})

    def note_first(self, **facts: str | None) -> None:
        self.note(**{name: value for name, value in facts.items() if name not in self.facts})

    def prompt(self, text: str, attachments: Any = None) -> None:
        self.turn = self.key
        self.note_first(title=_title(text))
        self.add(*message("user", text, attachments=attachments))

    def task(self, text: str) -> None:
        """What a subagent was told to do. No person typed it, so it is no prompt."""
        self.note_first(title=_title(text))
        self.add("session_init", InitPayload(agent=self.facts.get("agent"), task=text, tools=[]))

    def reply(self, text: str, stop: StopReason) -> None:
        if text or stop in ("aborted", "error"):
            self.add(*message("assistant", text, stop))

    def reasoning(self, text: str | None) -> None:
        if text:
            self.add(*reasoning(text))

    def call(self, call: str | None, name: str | None, arguments: Any) -> None:
        self.add(*self.calls.call(call, name, arguments))

    def result(self, call: str | None, content: Any, *, failed: bool) -> Record:
        """Returns the call that it answers, which is empty if there was none."""
        asked = dict(self.calls.open.get(call or "", {}))
        self.add(*self.calls.result(call, content, failed=failed))
        return asked

    def usage(self, reply: str | None = None, **totals: float) -> None:
        """Where a `reply` reports its running totals again, only their growth counts."""
        if reply is not None and reply != self._reply:
            self._reply, self._counted = reply, {}
        counted = {} if reply is None else self._counted
        growth = {
            name: total - counted.get(name, 0)
            for name, total in totals.items()
            if total > counted.get(name, 0)
        }
        if growth:
            counted.update({name: totals[name] for name in growth})
            self.add(events.USAGE, growth, "usage")

    def compaction(self, summary: str, through: int) -> None:
        self.add(
            events.COMPACTION, CompactionPayload(summary=summary, compactedThroughSequence=through)
        )

    def edit(
        self,
        call: str | None,
        path: str | None,
        before: str | None,
        after: str | None,
        *,
        created: bool = False,
    ) -> None:
        """A side that the source does not hold is None."""
        if not call or not path or (before is None and after is None):
            return
        # An earlier import has stored it, perhaps under a path that has since been moved.
        if (events.sequence_of(self.db, f"{self.key}/0") or events.END) <= self._imported_through:
            return
        if any(edit.file_path == path for edit in file_edits.list_matching(self.db, [call])):
            return
        edit = FileEdit(
            turn_id=self.turn or _TURN_WITHOUT_PROMPT,
            tool_call_id=call,
            file_path=path,
            kind="create" if created else "delete" if after is None else "edit",
            before_content=_encoded(before),
            after_content=_encoded(after),
        )
        file_edits.store(self.db, edit, None)


def fingerprint(record: Record) -> str:
    return hashlib.sha256(ascii(record).encode()).hexdigest()[:24]


def _title(text: str) -> str:
    words = " ".join(text.lstrip()[: _TITLE_LENGTH * 4].split())
    return words if len(words) <= _TITLE_LENGTH else f"{words[: _TITLE_LENGTH - 1]}…"


def _encoded(content: str | None) -> bytes | None:
    return None if content is None else content.encode("utf-8", "surrogatepass")
