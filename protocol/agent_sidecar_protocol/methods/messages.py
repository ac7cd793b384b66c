"""The history, as a model is to be given it."""

import attrs

from ..table import Count, Read, SessionRef
from .events import Event

__all__ = ["GetMessages", "GetResumeContext", "Messages", "ResumeContext"]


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
    """`trimmed` says that older history was left out to fit the budget."""

    events: list[Event]
    trimmed: bool = False
    warnings: list[str] = attrs.Factory(list)


@attrs.frozen(kw_only=True)
class GetMessages(Read[Messages]):
    """The history in a form that a model API accepts. Nothing is redacted.

    The newest compaction comes first, then messages and tool calls in order, as well-formed
    Unicode. Each call has an id of its own and is followed by exactly one result: the real one,
    however late it came, or else one with status `interrupted`. A message without a role and a
    result without a call are left out.

    `maxBytes` bounds `events` as compact JSON. The oldest go first, and a pair is never split.
    """

    method = "session/messages"
    surface = "core"

    session: SessionRef
    max_bytes: Count | None = None
