"""Reading the event log as it stands once its newest compaction is applied."""

from contextlib import closing
from typing import NamedTuple

from agent_sidecar_protocol import Event, EventPage
from agent_sidecar_protocol.limits import MAX_PAGE_SIZE

from ..store import events
from ..store.database import Database

_MAX_PAGE_BYTES = 8 * 1024 * 1024


class LiveRange(NamedTuple):
    """The events past `after` count, and so does `compaction`, wherever it is."""

    after: int
    compaction: Event | None
    warnings: list[str]


def live_range(db: Database, after: int = 0) -> LiveRange:
    compaction = events.last(db, events.COMPACTION, after=after)
    if compaction is None:
        return LiveRange(after, None, [])
    text, cutoff = events.field(compaction, "summary"), events.cutoff_of(compaction)
    if isinstance(text, str) and text.strip(events.WHITE_SPACE) and cutoff is not None:
        warning = f"the compaction at #{compaction.sequence} also hides later events, to #{cutoff}"
        return LiveRange(max(after, cutoff), compaction, [warning] * (cutoff > compaction.sequence))
    warning = (
        f"the compaction at #{compaction.sequence} is ignored: it needs a summary that is not"
        f" blank, and a whole number as {events.CUTOFF}"
    )
    return LiveRange(after, None, [warning])


def since_reset(db: Database) -> LiveRange:
    return live_range(db, events.last_of(db, events.RESET))


def page(db: Database, after: int, limit: int, *, raw: bool) -> EventPage:
    live = LiveRange(0, None, []) if raw else live_range(db)
    found: list[Event] = []
    if live.compaction and after < live.compaction.sequence <= live.after:
        found.append(live.compaction)
    size = 0
    with closing(events.forward(db, max(after, live.after))) as later:
        for event, event_size in later:
            if event.abandoned and not raw:
                continue
            if len(found) >= min(limit, MAX_PAGE_SIZE) or size >= _MAX_PAGE_BYTES:
                return EventPage(
                    events=found, next_cursor=found[-1].sequence, warnings=live.warnings
                )
            found.append(event)
            size += event_size
    return EventPage(events=found, warnings=live.warnings)
