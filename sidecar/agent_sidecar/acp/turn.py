"""One prompt and what the agent sends in answer, as events."""

import itertools
from typing import Any

import attrs

from agent_sidecar_protocol import NewEvent

from ..formats.jsonl import Record, part, string
from ..store import events
from .calls import Call

_SAID, _THOUGHT = "agent_message_chunk", "agent_thought_chunk"
_PLANS = ("plan", "plan_update", "plan_removed")
_FOR_THE_SCREEN = (
    "available_commands_update",
    "config_option_update",
    "cursor_update",
    "prompt_suggestions_update",
    "session_info_update",
    "usage_update",
    "user_message_chunk",
)
_STOP_REASONS = {"completed": "stop", "aborted": "aborted", "failed": "error"}


@attrs.define
class _Passage:
    """A message or a thought that is still arriving."""

    kind: str
    message_id: Any
    event_id: str
    texts: list[str] = attrs.Factory(list)
    attachments: list[Record] = attrs.Factory(list)
    saved: int = 0
    """How many of the texts have been given out as deltas."""

    def text(self, start: int = 0) -> str:
        # An agent in JavaScript may cut its text between the halves of a surrogate pair.
        joined = "".join(self.texts[start:]).encode("utf-16-le", "surrogatepass")
        return joined.decode("utf-16-le", "replace")


class Turn:
    def __init__(self, turn_id: str, terminals: dict[str, str]) -> None:
        self.id = turn_id
        self.is_over = False
        self.calls: dict[str, Call] = {}
        self._terminals = terminals
        self._numbers = itertools.count(1)
        self._passage: _Passage | None = None
        self._unsaved: dict[str, NewEvent] = {}

    def unsaved(self) -> list[NewEvent]:
        """A call or a result that was saved before comes again, with its id, once it is amended."""
        self._add_delta()
        return list(self._unsaved.values())

    def mark_saved(self) -> None:
        self._unsaved.clear()

    def add(self, type: str, payload: Any, event_id: str | None = None) -> None:
        """It follows the text that came before it. A message may go on afterwards."""
        if self._passage and self._passage.kind == _THOUGHT:
            self.close_passage("stop")
        self._add_delta()
        self._put(type, payload, event_id or self._new_id())

    def update(self, update: Record) -> None:
        kind = string(update, "sessionUpdate")
        if kind in (_SAID, _THOUGHT):
            self._extend(kind, update)
        elif kind in ("tool_call", "tool_call_update"):
            self._amend_call(update, may_be_new=kind == "tool_call")
        elif kind in _PLANS:
            self.add("plan", update)
        elif kind and kind not in _FOR_THE_SCREEN:
            self.add("agent_update", update)

    def ask_permission(self, request: Record) -> None:
        """The request may be the first to name the call, or may hold only a summary of it."""
        shown = part(request, "toolCall")
        if call := self.calls.get(string(shown, "toolCallId") or ""):
            shown = call.lacking(shown) | {"toolCallId": call.id}
        self._amend_call(shown)
        self.add("permission_request", {k: v for k, v in request.items() if k != "sessionId"})

    def hand_calls_to(self, later: "Turn") -> None:
        """A prompt came before this one's answer, and the updates from now on go to its turn."""
        later.calls = {key: call for key, call in self.calls.items() if not call.is_over}
        self.calls = {}

    def end(self, outcome: str, error: str | None = None) -> None:
        self.is_over = True
        self.close_passage(_STOP_REASONS[outcome])
        for call in self.calls.values():
            if not call.is_over:
                call.is_cut_off = True
                self._add_call(call)
        self.add(events.TURN_END, {"outcome": outcome} | ({"error": error} if error else {}))

    def close_passage(self, stop_reason: str) -> None:
        passage, self._passage = self._passage, None
        if passage is None:
            return
        payload: Record = {"content": passage.text()}
        if passage.attachments:
            payload["attachments"] = passage.attachments
        if passage.kind == _THOUGHT:
            self.add("reasoning", payload, passage.event_id)
        else:
            message = {"role": "assistant", **payload, "stopReason": stop_reason}
            self.add(events.MESSAGE, message, passage.event_id)

    def _extend(self, kind: str, chunk: Record) -> None:
        block, message_id = part(chunk, "content"), chunk.get("messageId")
        if not block or block.get("text") == "":
            return
        passage = self._passage
        if passage is None or (passage.kind, passage.message_id) != (kind, message_id):
            self.close_passage("tool_use")  # the only stop reason that leaves the turn unfinished
            passage = self._passage = _Passage(kind, message_id, self._new_id())
        if block.get("type") == "text":
            passage.texts.append(string(block, "text") or "")
        else:
            passage.attachments.append(block)

    def _amend_call(self, update: Record, *, may_be_new: bool = False) -> None:
        if not (call_id := string(update, "toolCallId")):
            return
        call = self.calls.get(call_id)
        if call is None or (may_be_new and call.is_over):
            self.close_passage("tool_use")
            call = self.calls[call_id] = Call(call_id, self._new_id(), self._terminals)
        call.amend(update)
        self._add_call(call)

    def _add_call(self, call: Call) -> None:
        self.add(events.TOOL_CALL, call.payload(), call.event_id)
        if call.is_over:
            self.add(events.TOOL_RESULT, call.result(), f"{call.event_id}-result")

    def _add_delta(self) -> None:
        passage = self._passage
        if passage and passage.kind == _SAID and passage.saved < len(passage.texts):
            delta = {"messageId": passage.event_id, "content": passage.text(passage.saved)}
            self._put(events.DELTA, delta, self._new_id())
            passage.saved = len(passage.texts)

    def _put(self, type: str, payload: Any, event_id: str) -> None:
        self._unsaved[event_id] = NewEvent(type=type, payload=payload, turn_id=self.id, id=event_id)

    def _new_id(self) -> str:
        return f"{self.id}-{next(self._numbers)}"
