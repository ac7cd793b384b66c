"""A conversation in no API's shape, and how the events of a step become one of its entries."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import attrs

from agent_sidecar_protocol import Event

from ..store import events
from . import parts
from .parts import Part, Thought

REASONING, TASK, CONTEXT = "reasoning", "session_init", "context"
NOTES = (CONTEXT, "interruption", "command")
RUNNING = "running"
"""The status of the result that a watcher is shown for a call that is under way."""

_MAX_NAME_LENGTH = 64
_UNFINISHED = ("aborted", "error", "tool_use")


@attrs.frozen
class Said:
    """What the model is told."""

    role: Literal["system", "developer", "user"]
    parts: list[Part]


@attrs.frozen
class Call:
    """A call with its result. Every API takes its id and its name, and `output` is not empty."""

    id: str
    name: str
    arguments: dict[str, Any]
    output: list[Part]
    failed: bool = False


@attrs.frozen
class Reply:
    """One answer of the model's, in the order given. Its calls are parallel."""

    items: list[Part | Thought | Call]

    @property
    def calls(self) -> list[Call]:
        return [item for item in self.items if isinstance(item, Call)]


Entry = Said | Reply


def entries(steps: Iterable[Sequence[Event]]) -> list[Entry]:
    """A step is one event that tells the model something, or those of a reply with its results."""
    found: list[Entry] = []
    summary: list[Entry] = []  # it waits for the system prompt to pass
    for step in steps:
        if step[0].type == events.COMPACTION:
            text = f"[A summary of the conversation so far]\n{events.field(step[0], 'summary')}"
            summary.append(Said("user", [text]))
        elif is_system(step[0]):
            found += _said(step[0])
        else:
            found += summary + (_reply(step) if is_by_model(step[0]) else _said(step[0]))
            summary = []
    return found + summary


def role(event: Event) -> str | None:
    given = events.field(event, "role") if event.type == events.MESSAGE else None
    return given.strip(events.WHITE_SPACE) if isinstance(given, str) else None


def is_system(event: Event) -> bool:
    return role(event) in ("system", "developer")


def is_by_model(event: Event) -> bool:
    return event.type in (REASONING, events.TOOL_CALL) or role(event) == "assistant"


def _said(event: Event) -> list[Entry]:
    content = _without_thoughts(_content(event, "task" if event.type == TASK else "content"))
    if not content:
        return []
    if is_system(event):
        return [Said("developer" if role(event) == "developer" else "system", content)]
    if event.type == "command":
        content.insert(0, "[The user ran a command]")
    return [Said("user", content)]


def _reply(step: Sequence[Event]) -> list[Entry]:
    items: list[Part | Thought | Call] = []
    has_calls = any(event.type == events.TOOL_CALL for event in step)
    stop = None
    for place, event in enumerate(step):
        if event.type == events.TOOL_CALL:
            items.append(_call(event, step[place + 1]))
        elif event.type == REASONING:
            items += filter(None, [parts.thought(event.payload)])
        elif event.type == events.MESSAGE:
            items += _content(_without_uses(event) if has_calls else event, "content")
            stop = events.field(event, "stopReason")
    if all(isinstance(item, Thought) for item in items):
        return []
    if stop in _UNFINISHED and not has_calls:
        # As the last message, half an answer would be taken for words to go on from, or refused.
        return [Reply(items), Said("user", ["[The answer above was cut off.]"])]
    return [Reply(items)]


def _call(call: Event, result: Event) -> Call:
    name = events.field(call, "name")
    name = re.sub(r"[^A-Za-z0-9_-]", "_", name[:_MAX_NAME_LENGTH]) if isinstance(name, str) else ""
    return Call(
        id=events.field(call, "id"),
        name=name or "unknown",
        arguments=parts.arguments(events.field(call, "arguments")),
        output=_without_thoughts(_content(result, "output")) or ["[No output]"],
        failed=events.field(result, "status") in ("error", "failed", "interrupted"),
    )


def _content(event: Event, key: str) -> list[Part | Thought]:
    content, attached = events.field(event, key), events.field(event, "attachments")
    # Only a tool answers with a list of its own. Any other list is one of blocks.
    is_blocks = isinstance(content, list) and event.type != events.TOOL_RESULT
    return parts.parts(
        *(content if is_blocks else [content]), *(attached if isinstance(attached, list) else [])
    )


def _without_thoughts(content: list[Part | Thought]) -> list[Part]:
    return [part for part in content if not isinstance(part, Thought)]


def _without_uses(message: Event) -> Event:
    """A message that was stored as Anthropic gave it repeats the calls that follow it."""
    if not isinstance(content := events.field(message, "content"), list):
        return message
    rest = [one for one in content if not (isinstance(one, dict) and one.get("type") == "tool_use")]
    return attrs.evolve(message, payload={**message.payload, "content": rest})
