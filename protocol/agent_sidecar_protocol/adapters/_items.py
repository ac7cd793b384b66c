"""Keeps an SDK's items in a session's log: each one whole, followed by the events that it means."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from .. import CloseSession, Event, ListEvents, NewEvent, OpenSession
from .._conversation import TypedPayload
from ..client import AsyncSidecar

_ITEM = "sdk_item"


def events_of(
    item: Any, meanings: list[TypedPayload], turn_id: str | None, item_id: str | None = None
) -> list[NewEvent]:
    """With an `item_id`, appending them a second time stores nothing."""
    return [
        NewEvent(type=type, payload=payload, turn_id=turn_id, id=item_id and f"{item_id}#{index}")
        for index, (type, payload) in enumerate([(_ITEM, item), *meanings])
    ]


@asynccontextmanager
async def opened(sidecar: AsyncSidecar, opening: OpenSession) -> AsyncIterator[bool]:
    """Says whether the session exists. No SDK closes its storage, so nothing is kept open."""
    exists = await sidecar.call(opening) is not None
    try:
        yield exists
    finally:
        if exists:
            await sidecar.call(CloseSession(session=opening.session))


async def read(sidecar: AsyncSidecar, session: str, after: int = 0) -> list[Event]:
    """The events whose payloads are items. An absent session has none, and is not made."""
    items: list[Event] = []
    async with opened(sidecar, OpenSession(session=session, create=False)) as exists:
        cursor = after if exists else None
        while cursor is not None:
            page = await sidecar.call(ListEvents(session=session, after=cursor, raw=True))
            items += (event for event in page.events if event.type == _ITEM)
            cursor = page.next_cursor
    return items
