"""The event log. [Events](events.md) explains their types."""

import attrs

from ..table import Count, Json, Read, SessionRef, Write, omitted_if_none

__all__ = ["AppendEvents", "Appended", "Event", "EventPage", "ListEvents", "NewEvent"]


@attrs.frozen(kw_only=True)
class NewEvent:
    """Any `type` is kept. An `id` makes it safe to send again. A missing turn is appended."""

    type: str
    payload: Json = None
    turn_id: str | None = None
    id: str | None = None


@attrs.frozen(kw_only=True)
class Appended:
    """The sequence number of each event, in the order given.

    Each of the `warnings` names a key that a stored event lacks, misspells or has a wrong value in.
    """

    sequences: list[int]
    warnings: list[str] | None = omitted_if_none()


@attrs.frozen(kw_only=True)
class AppendEvents(Write[Appended]):
    """Appends events, all or none.

    Numbers count from 1 and are never used twice, so only a deletion leaves a gap. An event whose
    `id` is already stored is not stored again, and gets the number that it has. If the stored one
    is `partial`, the new one takes its place.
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
    """`nextCursor` is the next page's `after`, or newest first its `before`. Null on the last."""

    events: list[Event]
    next_cursor: int | None = None
    warnings: list[str] = attrs.Factory(list)


@attrs.frozen(kw_only=True)
class ListEvents(Read[EventPage]):
    """The events numbered above `after` and below `before`, of some `types`, or of one turn.

    What the newest compaction covers and abandoned branches are left out, unless `raw` is set. A
    page ends early once it holds 8 MiB.
    """

    method = "event/list"
    surface = "core"

    session: SessionRef
    after: int = 0
    limit: Count = 1000
    raw: bool = False
    types: list[str] | None = None
    turn_id: str | None = None
    before: int | None = None
    newest_first: bool = False
