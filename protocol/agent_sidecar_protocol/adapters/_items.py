"""Keeps an SDK's items in a session's log: each one whole, beside the events that it means."""

import os
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import Any

from .. import (
    CloseSession,
    CreateCheckpoint,
    Event,
    ListEvents,
    NewEvent,
    OpenSession,
    PrepareRun,
    ReleaseSession,
    TurnEdge,
)
from .._conversation import TypedPayload
from ..client import AsyncSidecar

ITEM = "sdk_item"

_FIRST_PAGE, _LARGEST_PAGE = 8, 1000


def events_of(
    item: Any, meanings: Iterable[TypedPayload], turn_id: str | None, item_id: str | None
) -> list[NewEvent]:
    """With an `item_id`, appending them a second time stores nothing. The item is the first."""
    return [
        NewEvent(type=type, payload=payload, turn_id=turn_id, id=item_id and f"{item_id}#{index}")
        for index, (type, payload) in enumerate([(ITEM, item), *meanings])
    ]


def item_id_of(event: Event) -> str:
    """The `item_id` that an event was made with, or an empty text."""
    return (event.id or "").rpartition("#")[0]


@asynccontextmanager
async def opened(sidecar: AsyncSidecar, opening: OpenSession) -> AsyncIterator[bool]:
    """Says whether the session exists. No SDK closes its storage, so nothing is kept open."""
    exists = await sidecar.call(opening) is not None
    try:
        yield exists
    finally:
        if exists:
            await sidecar.call(CloseSession(session=opening.session))


async def backward(
    sidecar: AsyncSidecar,
    session: str,
    types: list[str] | None,
    *,
    after: int = 0,
    turn_id: str | None = None,
) -> AsyncIterator[Event]:
    """An open session's events, the newest first. Pages grow, since most readers stop early."""
    before, limit = None, _FIRST_PAGE
    while True:
        page = await sidecar.call(
            ListEvents(
                session=session,
                types=types,
                turn_id=turn_id,
                after=after,
                before=before,
                limit=limit,
                newest_first=True,
                raw=True,
            )
        )
        for event in page.events:
            yield event
        if (before := page.next_cursor) is None:
            return
        limit = min(limit * 8, _LARGEST_PAGE)


async def read(sidecar: AsyncSidecar, session: str, after: int = 0) -> list[Event]:
    """The events of an open session whose payloads are items, in order."""
    return [event async for event in backward(sidecar, session, [ITEM], after=after)][::-1]


async def make_child(sidecar: AsyncSidecar, request: PrepareRun) -> str:
    """Leaves it closed and without an owner, as every session of an adapter is."""
    child = (await sidecar.call(request)).session
    try:
        await sidecar.call(ReleaseSession(session=child))
    finally:
        await sidecar.call(CloseSession(session=child))
    return child


def as_workspace(path: str | os.PathLike[str] | None) -> str | None:
    return None if path is None else os.path.abspath(path)


async def checkpoint(
    sidecar: AsyncSidecar, session: str, turn_id: str, workspace: str, at: TurnEdge
) -> None:
    await sidecar.call(
        CreateCheckpoint(
            session=session, turn_id=turn_id, workspace=workspace, at=at, store="private"
        )
    )
