"""A `Session` for `openai-agents`."""

import asyncio
import uuid
from collections.abc import Mapping
from typing import Any

from agents import SessionSettings, TResponseInputItem

from .. import AppendEvents, DeleteAllTurns, DeleteTurn, OpenSession
from .._conversation import ToolCalls, TypedPayload, message
from ..client import AsyncSidecar
from . import _items

__all__ = ["SidecarSession"]


class SidecarSession:
    """One conversation, kept in the session `session_id`. The first item makes that session."""

    def __init__(
        self,
        session_id: str,
        sidecar: AsyncSidecar,
        *,
        title: str | None = None,
        cwd: str | None = None,
        session_settings: SessionSettings | None = None,
    ) -> None:
        self.session_id = session_id
        self.session_settings = session_settings
        self._sidecar = sidecar
        self._creating = OpenSession(session=session_id, title=title, cwd=cwd)
        self._finding = OpenSession(session=session_id, create=False)
        self._writing = asyncio.Lock()
        self._calls = ToolCalls()

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """The last `limit` items, oldest first."""
        if limit is None and self.session_settings:
            limit = self.session_settings.limit
        items = [event.payload for event in await _items.read(self._sidecar, self.session_id)]
        return items if limit is None else items[max(len(items) - limit, 0) :]

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        """Store all of them or none."""
        # A turn is the least that can be deleted in one step, so `pop_item` needs one for each.
        events = [
            event
            for item in items
            for event in _items.events_of(item, _meanings(item, self._calls), str(uuid.uuid4()))
        ]
        if events:
            async with self._writing, _items.opened(self._sidecar, self._creating):
                await self._sidecar.call(AppendEvents(session=self.session_id, events=events))

    async def pop_item(self) -> TResponseInputItem | None:
        """Delete the last item, and return it."""
        async with self._writing, _items.opened(self._sidecar, self._finding):
            stored = await _items.read(self._sidecar, self.session_id)
            if not stored or (turn_id := stored[-1].turn_id) is None:
                return None
            await self._sidecar.call(DeleteTurn(session=self.session_id, turn_id=turn_id))
        item: TResponseInputItem = stored[-1].payload
        return item

    async def clear_session(self) -> None:
        """Delete every item. The session stays."""
        async with self._writing, _items.opened(self._sidecar, self._finding) as exists:
            if exists:
                await self._sidecar.call(DeleteAllTurns(session=self.session_id))


def _meanings(item: Mapping[str, Any], calls: ToolCalls) -> list[TypedPayload]:
    match item:
        case {"role": str(role), "content": content}:
            return [message(role, content)]
        case {"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments}:
            return [calls.call(call_id, name, arguments)]
        case {"type": "function_call_output", "call_id": call_id, "output": output}:
            return [calls.result(call_id, output)]
    return []
