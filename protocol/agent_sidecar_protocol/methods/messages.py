"""The history, as a model is to be given it."""

from typing import Literal, TypeAlias

import attrs

from ..table import Count, Json, Read, SessionRef, omitted_if_none
from .events import Event

__all__ = [
    "GetHandoverContext",
    "GetMessages",
    "GetResumeContext",
    "MessageFormat",
    "Messages",
    "ResumeContext",
]

MessageFormat: TypeAlias = Literal["anthropic", "openai-chat", "openai-responses"]


@attrs.frozen(kw_only=True)
class ResumeContext:
    """`text` is the whole prompt, `lines` its event lines, and `selected` their numbers."""

    text: str
    lines: list[str]
    selected: list[int]
    warnings: list[str] = attrs.Factory(list)


@attrs.frozen(kw_only=True)
class GetResumeContext(Read[ResumeContext]):
    """A short digest of the history, with secrets redacted, followed by `prompt`.

    It holds at most 80 events of 500 bytes, and no tool output. With no history it is `prompt`.
    """

    method = "session/resumeContext"
    surface = "core"

    session: SessionRef
    prompt: str = ""


@attrs.frozen(kw_only=True)
class Messages:
    """`trimmed` says that something was clipped or left out to fit the budget.

    With a `format`, `messages` is ready to send, and `events` are those that it was made from.
    `system` comes only for `anthropic`, and is empty where there is no system prompt.
    """

    events: list[Event]
    trimmed: bool = False
    warnings: list[str] = attrs.Factory(list)
    messages: list[Json] | None = omitted_if_none()
    system: str | None = omitted_if_none()


@attrs.frozen(kw_only=True)
class GetMessages(Read[Messages]):
    """The history in a form that a model API accepts. Nothing is redacted.

    The newest compaction comes first, then messages and tool calls in order, as well-formed
    Unicode. Each call has an id of its own and is followed by exactly one result: the real one,
    however late it came, or the report of the subagent that it waited for, or else one with status
    `interrupted`. That status is `running` while another live process runs the call's turn. A
    message without a role and a result without a call are left out.

    `maxBytes` bounds `events` as compact JSON, or with a `format`, `messages` and `system`. Where
    not all fits, long values are clipped and the oldest steps go. The system prompt, the task and
    the summary stay. [History](history.md) has the rules.
    """

    method = "session/messages"
    surface = "core"

    session: SessionRef
    max_bytes: Count | None = None
    format: MessageFormat | None = None


@attrs.frozen(kw_only=True)
class GetHandoverContext(Read[ResumeContext]):
    """The task, the newest summary, the changed files and the latest messages, then `prompt`.

    Secrets are redacted. `maxBytes` bounds the text without its `prompt`, and is at least 1,000.
    """

    method = "session/handoverContext"
    surface = "core"

    session: SessionRef
    prompt: str = ""
    max_bytes: Count = 16_000
