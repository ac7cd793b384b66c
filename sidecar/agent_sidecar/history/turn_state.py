"""What a session's events say of its last turn."""

from __future__ import annotations

from typing import Any

import agent_sidecar_protocol as wire

from ..store import events
from ..store.database import Database
from ..store.events import MESSAGE, TOOL_CALL, TOOL_RESULT

INTERRUPTED = "interrupted"
RESTORED = "turn_restored"

_BAD_ENDS: dict[str, wire.SkipReason] = {"aborted": "aborted", "error": "failed"}
_OUTCOMES = ("completed", "aborted", "failed")
_SUCCESSES = (None, "ok", "success")


def why_finished(db: Database) -> wire.SkipReason | None:
    """None if the turn is unfinished. A missing exit counts as an abnormal one."""
    if reason := recorded_end(db):
        return reason
    # The program that wrote a transcript may still be at work: no host should take that over.
    is_imported = events.last_of(db, MESSAGE, TOOL_CALL, TOOL_RESULT) <= events.imported_through(db)
    return "exited_normally" if is_imported else None


def recorded_end(db: Database) -> wire.SkipReason | None:
    """How the last turn ended, if its events say that it did."""
    reset = events.last_of(db, events.RESET)
    last = events.last(db, MESSAGE, TOOL_CALL, TOOL_RESULT, after=reset)
    for end in events.backward(db, [events.TURN_END], last.sequence if last else reset):
        is_of_last = (
            last is None or None in (last.turn_id, end.turn_id) or end.turn_id == last.turn_id
        )
        outcome: wire.SkipReason = events.field(end, "outcome")
        if is_of_last and outcome in _OUTCOMES:
            return outcome
    if last is None:
        return "reset" if reset else "empty"
    stop = _stop_reason(db, last)
    if stop == "error" and events.field(last, "errorKind") == "credential_unavailable":
        return None
    exits = events.backward(db, ["session_exit"], last.sequence)
    if any(events.field(event, "kind") == "normal" for event in exits):
        return "exited_normally"
    if stop is not None:
        return None if stop == "tool_use" else _BAD_ENDS.get(stop, "completed")
    if last.type == TOOL_RESULT and (message := events.last(db, MESSAGE, after=reset)):
        return _BAD_ENDS.get(_stop_reason(db, message) or "")
    return None


def is_killed(db: Database) -> bool:
    return events.last_of(db, events.TOMBSTONE) > events.inherited_through(db)


def was_cut_short(db: Database) -> bool:
    """A fork that has not run yet was not, even if it was made in the middle of a turn."""
    last = events.last_of(db, MESSAGE, TOOL_CALL, TOOL_RESULT)
    has_run = last > max(events.inherited_through(db), events.imported_through(db))
    return has_run and not is_killed(db) and why_finished(db) is None


def pending_calls(db: Database) -> list[wire.Event]:
    messages = (events.last_message_by(db, role) for role in ("user", "assistant"))
    start = max(events.last_of(db, events.RESET), *messages)
    answered, pending = set(), []
    for event in events.backward(db, (TOOL_CALL, TOOL_RESULT), start):
        if event.type == TOOL_RESULT:
            answered.add(call_id(event))
        elif call_id(event) not in answered:
            pending.append(event)
    return pending[::-1]


def attempts(db: Database) -> int:
    """How often it was restored since it last got anywhere."""
    start = max(
        events.last_of(db, events.RESET),
        events.inherited_through(db),
        events.last_message_by(db, "user"),
    )
    count = 0
    for event in events.backward(db, (RESTORED, TOOL_RESULT), start):
        if event.type == RESTORED:
            count += 1
        elif events.field(event, "status") in _SUCCESSES:
            break
    return count


def call_id(event: wire.Event) -> str:
    """The id of a call, or of the call that a result answers. Empty where it has none."""
    value = events.field(event, "id" if event.type == TOOL_CALL else "toolCallId")
    return str(value) if type(value) in (str, int) else ""


def tool_name(call: wire.Event) -> str:
    name = events.field(call, "name")
    return name if isinstance(name, str) else ""


def as_pending(call: wire.Event) -> wire.PendingCall:
    return wire.PendingCall(id=call_id(call), name=tool_name(call))


def interrupted_result(call: str, name: str) -> dict[str, Any]:
    output = "The call was interrupted. Whether it took effect is unknown."
    return {"toolCallId": call, "name": name, "status": INTERRUPTED, "output": output}


def _stop_reason(db: Database, event: wire.Event) -> str | None:
    """None unless the event is the assistant's last message, and whole."""
    if event.sequence != events.last_message_by(db, "assistant") or events.is_partial(
        event.payload
    ):
        return None
    reason = events.field(event, "stopReason")
    return reason if isinstance(reason, str) else "stop"
