"""The payload of each type of event that has a meaning.

They are plain dictionaries with the wire's own keys, and a stored one may have more keys.
"""

from typing import Any, Literal, NotRequired, TypedDict

from .table import Json

__all__ = [
    "CommandPayload",
    "CompactionPayload",
    "DeltaPayload",
    "ExitPayload",
    "ForkPayload",
    "InitPayload",
    "JobPayload",
    "MessagePayload",
    "NotePayload",
    "ReasoningPayload",
    "RestoredPayload",
    "ToolCallPayload",
    "ToolResultPayload",
    "TurnEndPayload",
    "UsagePayload",
]

StopReason = Literal["stop", "tool_use", "aborted", "error"]


class MessagePayload(TypedDict):
    """A message.

    `content` is text or a list of blocks. `stopReason` is `stop` where it is left out. A `partial`
    one is replaced by the next message that has its event id.
    """

    role: str
    content: Json
    attachments: NotRequired[list[Json]]
    stopReason: NotRequired[StopReason]
    errorKind: NotRequired[str]
    partial: NotRequired[bool]


class DeltaPayload(TypedDict):
    """More text for the partial message whose event id is `messageId`. The first one makes it."""

    messageId: str
    content: str


class ReasoningPayload(TypedDict):
    """What the model thought before it answered.

    `signature` is the proof or the encrypted form that `provider`, which is `anthropic` or
    `openai`, wants sent back. OpenAI's has an `id`, and Anthropic's may be `redacted`.
    """

    content: str
    provider: NotRequired[str]
    signature: NotRequired[str]
    id: NotRequired[str]
    redacted: NotRequired[bool]


class ToolCallPayload(TypedDict):
    """A call of a tool. `arguments` is an object, or a string that encodes one.

    A `partial` one is replaced by the next call that has its event id.
    """

    id: str
    name: str
    arguments: Json
    partial: NotRequired[bool]


class ToolResultPayload(TypedDict):
    """What a tool answered. Status `interrupted` says that the outcome is unknown."""

    toolCallId: str
    name: NotRequired[str | None]
    status: Literal["ok", "error", "interrupted"]
    output: Json
    attachments: NotRequired[list[Json]]


class UsagePayload(TypedDict):
    """What one request used. `inputTokens` leaves out the cached ones."""

    model: NotRequired[str]
    inputTokens: NotRequired[float]
    outputTokens: NotRequired[float]
    cacheReadTokens: NotRequired[float]
    cacheWriteTokens: NotRequired[float]
    cost: NotRequired[float]


class CompactionPayload(TypedDict):
    """A summary that stands for the events up to a number, which is 0 where it is left out."""

    summary: str
    compactedThroughSequence: NotRequired[int]


class ForkPayload(TypedDict):
    """Where a fork came from. The sidecar writes it."""

    parentSessionId: str
    parentEventCount: int
    copiedEventCount: int
    forkedFromSequence: int


class JobPayload(TypedDict):
    """A subagent's job, in its parent's log. Its stop has a `status`.

    `toolCallId` is the call that started it, and `output` its structured result.
    """

    jobId: str
    status: NotRequired[str]
    summary: NotRequired[str]
    error: NotRequired[str]
    output: NotRequired[Json]
    toolCallId: NotRequired[str]


class InitPayload(TypedDict):
    """How to rebuild a subagent."""

    agent: str | None
    task: str
    tools: list[Json]
    outputSchema: NotRequired[Json]
    isolated: NotRequired[bool]


class ExitPayload(TypedDict):
    """How the process that ran a session ended."""

    kind: Literal["normal", "signal", "fatal", "process_exit"]
    reason: NotRequired[str]


class TurnEndPayload(TypedDict):
    """How a turn ended. `output` is a subagent's structured result."""

    outcome: Literal["completed", "aborted", "failed"]
    error: NotRequired[str]
    output: NotRequired[Json]


class RestoredPayload(TypedDict):
    """A claim on an unfinished turn. The sidecar writes it."""

    claimId: str
    attempt: int


class CommandPayload(TypedDict):
    """A slash command that a person gave to their agent's own program."""

    name: str
    content: str


class NotePayload(TypedDict):
    """Text that an agent's program put into the conversation, and that no person typed."""

    content: Json


PAYLOADS: dict[str, Any] = {
    "message": MessagePayload,
    "message_delta": DeltaPayload,
    "reasoning": ReasoningPayload,
    "tool_call": ToolCallPayload,
    "tool_result": ToolResultPayload,
    "provider_usage": UsagePayload,
    "turn_end": TurnEndPayload,
    "error": Json,
    "session_compaction": CompactionPayload,
    "reset_boundary": Json,
    "session_fork": ForkPayload,
    "session_child": Json,
    "specialist_start": JobPayload,
    "specialist_stop": JobPayload,
    "session_init": InitPayload,
    "session_exit": ExitPayload,
    "tombstone": Json,
    "turn_restored": RestoredPayload,
    "command": CommandPayload,
    "context": NotePayload,
    "interruption": NotePayload,
    "source_record": Json,
    "sdk_item": Json,
}
