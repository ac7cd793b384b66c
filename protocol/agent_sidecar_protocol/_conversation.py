"""Building the events of a conversation. Importers and adapters all do it through this module."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from ._content import attachments_of, blocks, text_of
from .payloads import (
    CommandPayload,
    CompactionPayload,
    MessagePayload,
    NotePayload,
    ReasoningPayload,
    StopReason,
    ToolCallPayload,
    ToolResultPayload,
)

_TITLE_LENGTH = 80


class TypedPayload(NamedTuple):
    """The type and payload of an event that search, transcripts and the digest understand."""

    type: str
    payload: Mapping[str, Any]


def message(
    role: str, content: Any, stop: StopReason | None = None, attachments: list[Any] | None = None
) -> TypedPayload:
    payload = MessagePayload(role=role, content=content)
    if attachments:
        payload["attachments"] = attachments
    if stop:
        payload["stopReason"] = stop
    return TypedPayload("message", payload)


def reasoning(text: str, provider: str = "", signature: Any = None, id: Any = None) -> TypedPayload:
    payload = ReasoningPayload(content=text)
    if _text(signature):
        payload.update({"provider": provider, "signature": signature})
        if _text(id):
            payload["id"] = id
    return TypedPayload("reasoning", payload)


def note(content: Any, type: Literal["context", "interruption"] = "context") -> TypedPayload:
    """Text that an agent's program put into the conversation."""
    return TypedPayload(type, NotePayload(content=content))


def command(name: str, content: str) -> TypedPayload:
    return TypedPayload("command", CommandPayload(name=name, content=content))


def compaction(summary: str, through: int) -> TypedPayload:
    payload = CompactionPayload(summary=summary, compactedThroughSequence=through)
    return TypedPayload("session_compaction", payload)


def as_title(text: str) -> str:
    words = " ".join(text.lstrip()[: _TITLE_LENGTH * 4].split())
    return words if len(words) <= _TITLE_LENGTH else f"{words[: _TITLE_LENGTH - 1]}…"


class ToolCalls:
    """The calls that have no result yet, so that each result can name its tool."""

    def __init__(self) -> None:
        self.open: dict[str, ToolCallPayload] = {}

    def call(self, call_id: Any, name: Any, arguments: Any) -> TypedPayload:
        payload = ToolCallPayload(id=_text(call_id), name=_text(name), arguments=arguments)
        self.open[payload["id"]] = payload
        return TypedPayload("tool_call", payload)

    def result(self, call_id: Any, content: Any, *, failed: bool = False) -> TypedPayload:
        """`content` is text or blocks. Those that are not text become `attachments`."""
        asked = self.open.pop(_text(call_id), None)
        payload = ToolResultPayload(
            toolCallId=_text(call_id),
            name=asked["name"] if asked else None,
            status="error" if failed else "ok",
            output=text_of(content),
        )
        if attachments := attachments_of(content):
            payload["attachments"] = attachments
        return TypedPayload("tool_result", payload)


def claude_reply(
    reply: Mapping[str, Any], calls: ToolCalls, *, failed: bool
) -> Iterator[TypedPayload]:
    """An assistant message of Anthropic's API: its reasoning, its text, and then its calls."""
    content = blocks(reply.get("content"))
    for block in content:
        if block.get("type") == "redacted_thinking":
            thought = reasoning("", "anthropic", block.get("data"))
            yield thought._replace(payload={**thought.payload, "redacted": True})
        elif block.get("thinking") or block.get("signature"):
            yield reasoning(_text(block.get("thinking")), "anthropic", block.get("signature"))
    uses = [block for block in content if block.get("type") == "tool_use"]
    if (text := text_of(content)) or failed:
        goes_on = uses or reply.get("stop_reason") == "tool_use"
        yield message("assistant", text, "error" if failed else "tool_use" if goes_on else "stop")
    yield from (calls.call(use.get("id"), use.get("name"), use.get("input")) for use in uses)


def claude_results(content: Any, calls: ToolCalls) -> Iterator[TypedPayload]:
    """The tool results in a user message of Anthropic's API."""
    for block in blocks(content):
        if block.get("type") == "tool_result":
            failed = bool(block.get("is_error"))
            yield calls.result(block.get("tool_use_id"), block.get("content"), failed=failed)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""
