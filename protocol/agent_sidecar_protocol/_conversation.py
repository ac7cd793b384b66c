"""Building the events of a conversation. Importers and adapters all do it through this module."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ._content import attachments_of, blocks, text_of
from .payloads import (
    MessagePayload,
    ReasoningPayload,
    StopReason,
    ToolCallPayload,
    ToolResultPayload,
)


class Meaning(NamedTuple):
    """The type and payload of an event that search, transcripts and the digest understand."""

    type: str
    payload: Mapping[str, Any]


def message(
    role: str, content: Any, stop: StopReason | None = None, attachments: list[Any] | None = None
) -> Meaning:
    payload = MessagePayload(role=role, content=content)
    if attachments:
        payload["attachments"] = attachments
    if stop:
        payload["stopReason"] = stop
    return Meaning("message", payload)


def reasoning(text: str) -> Meaning:
    return Meaning("reasoning", ReasoningPayload(content=text))


class ToolCalls:
    """The calls that have no result yet, so that each result can name its tool."""

    def __init__(self) -> None:
        self.open: dict[str, ToolCallPayload] = {}

    def call(self, call_id: Any, name: Any, arguments: Any) -> Meaning:
        payload = ToolCallPayload(id=_text(call_id), name=_text(name), arguments=arguments)
        self.open[payload["id"]] = payload
        return Meaning("tool_call", payload)

    def result(self, call_id: Any, content: Any, *, failed: bool = False) -> Meaning:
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
        return Meaning("tool_result", payload)


def claude_reply(reply: Mapping[str, Any], calls: ToolCalls, *, failed: bool) -> Iterator[Meaning]:
    """An assistant message of Anthropic's API: its reasoning, its text, and then its calls."""
    content = blocks(reply.get("content"))
    yield from (reasoning(text) for block in content if (text := _text(block.get("thinking"))))
    uses = [block for block in content if block.get("type") == "tool_use"]
    if (text := text_of(content)) or failed:
        goes_on = uses or reply.get("stop_reason") == "tool_use"
        yield message("assistant", text, "error" if failed else "tool_use" if goes_on else "stop")
    yield from (calls.call(use.get("id"), use.get("name"), use.get("input")) for use in uses)


def claude_results(content: Any, calls: ToolCalls) -> Iterator[Meaning]:
    """The tool results in a user message of Anthropic's API."""
    for block in blocks(content):
        if block.get("type") == "tool_result":
            failed = bool(block.get("is_error"))
            yield calls.result(block.get("tool_use_id"), block.get("content"), failed=failed)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""
