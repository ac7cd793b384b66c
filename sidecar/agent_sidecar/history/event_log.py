"""Reading the event log as it stands once its newest compaction is applied."""

import heapq
from contextlib import ExitStack, closing
from typing import NamedTuple

from agent_sidecar_protocol import ErrorKind, Event, EventPage, ListEvents, SidecarError
from agent_sidecar_protocol.limits import MAX_PAGE_SIZE

from ..store import events, turns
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


def page(db: Database, request: ListEvents) -> EventPage:
    live = LiveRange(0, None, []) if request.raw else live_range(db)
    found: list[Event] = []
    size = 0
    with closing(_wanted(db, request, live)) as wanted:
        for event, event_size in wanted:
            if len(found) >= min(request.limit, MAX_PAGE_SIZE) or size >= _MAX_PAGE_BYTES:
                return EventPage(
                    events=found, next_cursor=found[-1].sequence, warnings=live.warnings
                )
            found.append(event)
            size += event_size
    return EventPage(events=found, warnings=live.warnings)


def _wanted(db: Database, request: ListEvents, live: LiveRange) -> events.Sized:
    turn = None
    if request.turn_id is not None and (turn := turns.find(db, request.turn_id)) is None:
        raise SidecarError(ErrorKind.TURN_NOT_FOUND, "params.turnId names no turn")
    stop = events.END if request.before is None else request.before
    asked = range(min(request.after, events.END - 1) + 1, stop)
    spans = [range(max(asked.start, live.after + 1), stop)]
    # A compaction may hide events beyond itself, but never itself.
    if live.compaction and (own := live.compaction.sequence) <= live.after and own in asked:
        spans.append(range(own, own + 1))
    with ExitStack() as stack:
        sources = [
            stack.enter_context(
                closing(events.matching(db, span, type, turn, newest_first=request.newest_first))
            )
            for span in spans
            for type in ([None] if request.types is None else set(request.types))
        ]
        merged = heapq.merge(
            *sources, key=lambda one: one[0].sequence, reverse=request.newest_first
        )
        yield from (one for one in merged if request.raw or not one[0].abandoned)
