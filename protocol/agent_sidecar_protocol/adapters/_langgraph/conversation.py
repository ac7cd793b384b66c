"""A graph's messages as the events that search, transcripts and usage read."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ChatMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)

from ..._conversation import as_title
from ...methods.events import NewEvent

CHANNEL = "messages"
_UNPROMPTED = "start"
"""The turn of what comes before any prompt."""


def events_of(
    messages: Sequence[Any], new: Iterable[int], last_turn: Callable[[], str | None]
) -> list[NewEvent]:
    """The events of the messages at these indexes. Their ids make it harmless to repeat them."""
    events = []
    for index in new:
        if isinstance(message := messages[index], BaseMessage):
            name, turn = (
                _name(messages, index),
                _turn(messages, index) or last_turn() or _UNPROMPTED,
            )
            events += [
                NewEvent(type=type, payload=payload, turn_id=turn, id=f"{name}/{part}")
                for part, (type, payload) in enumerate(_parts(message))
            ]
    return events


def title_of(events: list[NewEvent]) -> str | None:
    for event in events:
        if event.type == "message" and event.payload["role"] == "user":
            return as_title(event.payload["content"]) or None
    return None


def _name(messages: Sequence[Any], index: int) -> str:
    message: BaseMessage = messages[index]
    if message.id:
        return message.id
    text = f"{index} {message.type} {message.text}".encode(errors="replace")
    return hashlib.sha256(text).hexdigest()[:32]


def _turn(messages: Sequence[Any], index: int) -> str | None:
    """Each prompt begins a turn, and gives it its id."""
    for at in range(index, -1, -1):
        if isinstance(messages[at], HumanMessage):
            return _name(messages, at)
    if isinstance(messages[index], SystemMessage):
        prompts = (at for at, one in enumerate(messages) if isinstance(one, HumanMessage))
        return next((_name(messages, at) for at in prompts), None)
    return None


def _parts(message: BaseMessage) -> Iterator[tuple[str, dict[str, Any]]]:
    text = str(message.text)
    match message:
        case HumanMessage():
            yield "message", {"role": "user", "content": text}
        case SystemMessage():
            yield "message", {"role": "system", "content": text}
        case ChatMessage():
            yield "message", {"role": message.role, "content": text}
        case ToolMessage():
            status = "error" if message.status == "error" else "ok"
            result = {"toolCallId": message.tool_call_id, "name": message.name}
            yield "tool_result", result | {"status": status, "output": text}
        case AIMessage():
            yield from _answer(message, text)


def _answer(message: AIMessage, text: str) -> Iterator[tuple[str, dict[str, Any]]]:
    reason = "tool_use" if message.tool_calls else "stop"
    yield "message", {"role": "assistant", "content": text, "stopReason": reason}
    for call in message.tool_calls:
        # As a string, so that no odd value in them can keep the checkpoint from being stored.
        arguments = json.dumps(call["args"], default=str, skipkeys=True, ensure_ascii=False)
        yield (
            "tool_call",
            {"id": call.get("id") or "", "name": call["name"], "arguments": arguments},
        )
    if usage := message.usage_metadata:
        cached = usage.get("input_token_details") or {}
        read, written = cached.get("cache_read") or 0, cached.get("cache_creation") or 0
        spent: dict[str, Any] = {
            "inputTokens": max(usage["input_tokens"] - read - written, 0),
            "outputTokens": usage["output_tokens"],
            "cacheReadTokens": read,
            "cacheWriteTokens": written,
        }
        if isinstance(model := message.response_metadata.get("model_name"), str):
            spent["model"] = model
        yield "provider_usage", spent
