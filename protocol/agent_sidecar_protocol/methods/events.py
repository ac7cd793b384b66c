"""The event log, and what is derived from it. [Events](events.md) explains their types."""

import attrs

from ..table import Count, Json, Read, SessionRef, Write

__all__ = [
    "AppendEvents",
    "Appended",
    "Event",
    "EventPage",
    "GetMessages",
    "GetResumeContext",
    "GetUsage",
    "ListEvents",
    "Messages",
    "NewEvent",
    "ResumeContext",
    "SessionUsage",
    "TurnUsage",
    "Usage",
]


@attrs.frozen(kw_only=True)
class NewEvent:
    """Any `type` is kept. An `id` makes it safe to send again. A missing turn is appended."""

    type: str
    payload: Json = None
    turn_id: str | None = None
    id: str | None = None


@attrs.frozen(kw_only=True)
class Appended:
    """The sequence number of each event, in the order given."""

    sequences: list[int]


@attrs.frozen(kw_only=True)
class AppendEvents(Write[Appended]):
    """Appends events, all or none.

    Numbers count from 1 and are never used twice, so only a deletion leaves a gap. An event whose
    `id` is already stored is not stored again, and gets the number that it has.
    """

    method = "event/append"
    surface = "core"

    session: SessionRef
    events: list[NewEvent]


@attrs.frozen(kw_only=True)
class Event:
    """`at` is milliseconds since 1970. A result made up by `session/messages` has number 0.

    An `abandoned` event is on a branch that an imported session left. Only a `raw` list has them.
    """

    sequence: int
    type: str
    payload: Json = None
    turn_id: str | None = None
    id: str | None = None
    at: int
    abandoned: bool = False


@attrs.frozen(kw_only=True)
class EventPage:
    """`nextCursor` is the `after` of the next page, or null on the last."""

    events: list[Event]
    next_cursor: int | None = None
    warnings: list[str] = attrs.Factory(list)


@attrs.frozen(kw_only=True)
class ListEvents(Read[EventPage]):
    """Events in order, from the one after sequence number `after`.

    What the newest compaction covers and abandoned branches are left out, unless `raw` is set. A
    page ends early once it holds 8 MiB.
    """

    method = "event/list"
    surface = "core"

    session: SessionRef
    after: int = 0
    limit: Count = 1000
    raw: bool = False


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


@attrs.frozen(kw_only=True)
class Usage:
    """Sums over `provider_usage` events. `cost` is in the host's own unit."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float = 0.0


@attrs.frozen(kw_only=True)
class TurnUsage:
    turn_id: str
    usage: Usage


@attrs.frozen(kw_only=True)
class SessionUsage:
    """`total` includes the events that belong to no turn."""

    total: Usage
    turns: list[TurnUsage]


@attrs.frozen(kw_only=True)
class GetUsage(Read[SessionUsage]):
    """Tokens and cost, by turn and in all. A compaction hides none, and a fork starts with none."""

    method = "session/usage"
    surface = "core"

    session: SessionRef
