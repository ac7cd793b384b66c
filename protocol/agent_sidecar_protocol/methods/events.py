"""The event log. [Events](events.md) explains their types."""

import attrs

from ..table import Count, Json, Read, SessionRef, Write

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
