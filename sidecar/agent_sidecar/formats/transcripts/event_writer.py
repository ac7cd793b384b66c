"""Writing a transcript's records as a session's events, each under an id that a rerun repeats."""

import json
from typing import Any, Literal, cast

import attrs

from agent_sidecar_protocol import Event, InitPayload, ToolCallPayload, UsagePayload
from agent_sidecar_protocol import _conversation as conversation
from agent_sidecar_protocol.limits import MAX_JSON_DEPTH, check_json
from agent_sidecar_protocol.payloads import StopReason

from ...store import appending, events, payloads, turn_events, turns
from ...store.database import Database
from ...support.fast_json import encode
from ...support.fingerprints import Fingerprints
from ..format import Facts
from ..jsonl import Record, microseconds
from . import branches
from .edit_writer import EditWriter

_MOST_GATHERED_BYTES = 4 * 1024 * 1024

TitleRank = Literal["named", "generated", "request"]
"""Who chose a title: the user, the agent, or no one. An earlier one outranks a later one."""


@attrs.define
class Progress:
    """All that the writer must know to go on where it stopped. It is saved as JSON."""

    records: int = 0
    unknown_records: int = 0
    prompts: int = 0
    replies: int = 0
    replies_to_unknown: int = 0
    since_reply: Literal["nothing", "unknown", "other"] = "other"
    """What has come since the model last finished a reply."""
    at: int | None = None
    first_time: int | None = None
    last_time: int | None = None
    turn: str | None = None
    last_id: str | None = None
    is_inherited: bool = False
    """Whether the records repeat those of a parent, whose tokens they were."""
    open_calls: dict[str, str] = attrs.Factory(dict)
    """The event of each call that has no result yet."""
    jumps: list[branches.Jump] = attrs.Factory(list)
    facts: Facts = attrs.Factory(dict)
    titles: dict[str, str] = attrs.Factory(dict)
    stored_title: str | None = None
    """The one that an import last gave the session. Any other is the user's own."""
    subagents: dict[str, Facts] = attrs.Factory(dict)
    """What the records say of each subagent, by its session's id."""
    tool_version: str | None = None


class EventWriter:
    """Call `begin` for each record, and then say what it holds."""

    def __init__(
        self, db: Database, progress: Progress, began: int, cwd: str | None, erased: Fingerprints
    ) -> None:
        """`cwd` is the stored session's, which the user may have moved."""
        self.db, self.progress, self.erased = db, progress, erased
        self.edits = EditWriter(db, self, cwd, erased)
        self.at = progress.at or began
        self.key = ""
        self.is_new = True
        """Whether the current record has not been met before."""
        self.written = 0
        """How many events the current record has given."""
        self.added = 0
        self.last = events.last_sequence(db)
        self.keys: set[str] = set()
        self.times: set[int] = set()
        self.titles: set[str] = set()
        """Every key, time and title that has been met."""
        self.news_of: set[str] = set()
        """The subagents that these records have told of."""
        self.payloads: dict[int, Any] | None = None
        """If given, it gathers payloads by their numbers. It is None again once they are many."""
        self.replayed: Event | None = None
        """While there is no source: the stored event that stands for the record."""
        self._calls: dict[str, ToolCallPayload] = {}
        self._turn: tuple[str | None, int | None] = None, None
        self._began_empty = not self.last
        self._last_spoken = 0
        self._gathered_bytes = 0
        self._jumps_before = len(progress.jumps)

    def begin(self, key: str | None, time: Any) -> None:
        """A record without a `key` of its own is known by its time and its place."""
        progress = self.progress
        progress.records += 1
        if self.replayed:
            key, time = (self.replayed.id or "").rpartition("/")[0], self.replayed.at
        if (at := microseconds(time)) is not None:
            self.at = progress.at = at
            progress.first_time = min(at, progress.first_time or at)
            progress.last_time = max(at, progress.last_time or at)
        self.key, self.written = key or f"{abs(self.at) // 1000:x}-{progress.records}", 0
        self.is_new = self.key not in self.keys and (
            self._began_empty or self.before(self.key) is None
        )
        self.keys.add(self.key)
        self.times.add(self.at)

    def finish(self) -> None:
        events.reserve_through(self.db, self.last)
        if self._last_spoken:
            events.set_imported_through(self.db, self._last_spoken)
        if len(self.progress.jumps) > self._jumps_before:
            branches.mark_abandoned(self.db, self.progress.jumps)

    def add(self, type: str, payload: Any, name: str | None = None) -> bool:
        """False if the record's event of that name is there already."""
        event_id, progress = f"{self.key}/{name or self.written}", self.progress
        self.written += 1
        if not self.is_new and events.sequence_of(self.db, event_id) is not None:
            return False
        if (turn := progress.turn) != self._turn[0]:
            self._turn = turn, None if turn is None else turns.ensure(self.db, turn, self.last)
        role = appending.role_of(type, payload)
        row = self.last + 1, type, role, event_id, self._turn[1], self.at
        data = encode(stored := payload)
        if len(data) > 2 * MAX_JSON_DEPTH:  # each level takes two brackets
            check_json(payload, allow_infinite=True)  # those were encoded as null
        if self.erased and self.erased.is_in(data):
            data = encode(stored := self.erased.erase_within(json.loads(data)))
        appending.insert_packed(self.db, row, payloads.pack_json(self.db, data))
        self.last, self.added, progress.last_id = self.last + 1, self.added + 1, event_id
        if self.payloads is not None and type not in (events.SOURCE_RECORD, events.USAGE):
            self.payloads[self.last] = stored
            self._gathered_bytes += len(data)
            if self._gathered_bytes > _MOST_GATHERED_BYTES:
                self.payloads = None
        if type in events.CONVERSATION:
            self._last_spoken = self.last
            progress.prompts += role == "user"
            progress.replies += not (role == "user" or progress.is_inherited)
        if type not in (events.SOURCE_RECORD, events.USAGE, "reasoning"):
            is_reply = role == "assistant"
            progress.replies_to_unknown += is_reply and progress.since_reply == "unknown"
            has_ended = is_reply and payload.get("stopReason") == "stop"
            progress.since_reply = "nothing" if has_ended else "other"
        if type == events.TOOL_CALL:
            self._calls[payload["id"]], progress.open_calls[payload["id"]] = payload, event_id
        elif type == events.TOOL_RESULT:
            self._calls.pop(payload["toolCallId"], None)
            progress.open_calls.pop(payload["toolCallId"], None)
        return True

    def keep(self, record: Record, *, is_known: bool) -> None:
        """Store the record itself, unless it has given an event."""
        if not self.written:
            self.progress.unknown_records += not is_known
            if not is_known and self.progress.since_reply == "nothing":
                self.progress.since_reply = "unknown"
            self.add(events.SOURCE_RECORD, record)

    def pass_over(self, key: str | None, time: Any) -> None:
        """For a record that is not worth keeping, so that a merge drops an older copy of it."""
        self.keys.update(filter(None, [key]))
        self.times.update(filter(None, [microseconds(time)]))

    def copy(self, event: Event) -> None:
        self.add(event.type, event.payload, (event.id or "").rpartition("/")[2])

    def stored(self, event_id: str | None) -> Event | None:
        sequence = events.sequence_of(self.db, event_id or "")
        return None if sequence is None else events.read(self.db, sequence)

    def note(self, **facts: str | None) -> None:
        self.progress.facts.update({name: value for name, value in facts.items() if value})

    def note_first(self, **facts: str | None) -> None:
        self.note(**{name: one for name, one in facts.items() if name not in self.progress.facts})

    def note_version(self, version: str | None) -> None:
        self.progress.tool_version = version or self.progress.tool_version

    def note_subagent(self, session: str, **facts: str | None) -> None:
        known = self.progress.subagents.setdefault(session, {})
        known.update({name: value for name, value in facts.items() if value})
        self.news_of.add(session)

    def title(self, rank: TitleRank, text: str | None) -> None:
        """A later name replaces an earlier one, but the first request stays."""
        if text and text.strip() and not (rank == "request" and rank in self.progress.titles):
            text = self.erased.erase_title(text)
            self.progress.titles[rank] = conversation.as_title(text) if rank == "request" else text
            self.titles.add(self.progress.titles[rank])

    def prompt(
        self, text: str, attachments: Any = None, turn: str | None = None, name: str | None = None
    ) -> None:
        """What a person sent. It begins a turn, by default one that is named as its record is."""
        self.progress.turn = turn or self.key
        self.title("request", text)
        self.add(*conversation.message("user", text, attachments=attachments), name)

    def task(self, text: str) -> None:
        """What a subagent was told to do. No person typed it, so it is no prompt."""
        self.title("request", text)
        agent = self.progress.facts.get("agent")
        self.add("session_init", InitPayload(agent=agent, task=text, tools=[]))

    def context(self, content: Any) -> None:
        if content:
            self.add(*conversation.note(content))

    def reply(self, text: str, stop: StopReason, name: str | None = None) -> None:
        if text or stop in ("aborted", "error"):
            self.add(*conversation.message("assistant", text, stop), name)

    def reasoning(self, text: str | None, name: str | None = None, **signed: Any) -> None:
        if text or signed.get("signature"):
            self.add(*conversation.reasoning(text or "", **signed), name)

    def call(self, call: str | None, tool: Any, arguments: Any, name: str | None = None) -> None:
        self.add(*conversation.ToolCalls().call(call, tool, arguments), name)

    def asked(self, call: str | None) -> Record:
        """The payload of a call that has no result yet. It is empty if there is none."""
        if (payload := self._calls.get(call or "")) is None:
            event = self.stored(self.progress.open_calls.get(call or ""))
            return dict(event.payload) if event else {}
        return dict(payload)

    def result(
        self, call: str | None, content: Any, *, failed: bool, name: str | None = None
    ) -> Record:
        """Returns the call that it answers, as `asked` does."""
        calls = conversation.ToolCalls()
        if asked := self.asked(call):
            calls.open[call or ""] = cast(ToolCallPayload, asked)
        self.add(*calls.result(call, content, failed=failed), name)
        return asked

    def usage(self, model: str | None, name: str = "usage", **counts: float) -> None:
        spent = {key: count for key, count in counts.items() if count > 0}
        if spent and not self.progress.is_inherited:
            model = model or self.progress.facts.get("model")
            payload = cast(UsagePayload, spent | ({"model": model} if model else {}))
            self.add(events.USAGE, payload, name)

    def compaction(self, summary: str, through: int) -> None:
        self.add(*conversation.compaction(summary, through))

    def before(self, key: str | None) -> int | None:
        """The number before that of a record's first event. None if there is no such record."""
        span = events.span_of(self.db, key) if key else None
        return span[0] - 1 if span else None

    def go_back_to(self, sequence: int) -> None:
        """What follows goes on from the event of this number, or with 0 from nothing."""
        target, turn = events.id_and_turn_at(self.db, sequence)
        if self.progress.last_id and not self.replayed:
            self.progress.jumps.append((self.progress.last_id, target))
            self.progress.turn = turn

    def leave_out(self, key: str | None) -> None:
        """Abandon the events of one earlier record."""
        if span := events.span_of(self.db, key or ""):
            last, target = (events.id_and_turn_at(self.db, n)[0] for n in (span[1], span[0] - 1))
            self.progress.jumps.append((last or "", target))

    def take_back_turn(self, previous: str | None) -> None:
        """Remove the turn that was just begun, whose prompt has turned out to be none."""
        if (position := turns.find(self.db, self.progress.turn or "")) is not None:
            turn_events.drop_turn(self.db, position)
        self.progress.last_id = events.id_and_turn_at(self.db, self.last)[0]
        self.progress.turn = previous
        self._turn = None, None
