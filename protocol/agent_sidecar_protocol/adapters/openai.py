"""A `Session` for `openai-agents`."""

import os
from typing import Any, cast

from agents import RunHooks, SessionSettings, TResponseInputItem

from .. import OpenSession
from .._content import Block
from ..client import AsyncSidecar
from . import _items
from ._openai_hooks import Hooks
from ._openai_log import Log

__all__ = ["SidecarSession"]


class SidecarSession:
    """One conversation, kept in the session `session_id`. The first item makes that session.

    With a `workspace`, each turn gets a private checkpoint at its start and its end.
    """

    def __init__(
        self,
        session_id: str,
        sidecar: AsyncSidecar,
        *,
        title: str | None = None,
        cwd: str | None = None,
        workspace: str | os.PathLike[str] | None = None,
        session_settings: SessionSettings | None = None,
    ) -> None:
        self.session_id = session_id
        self.session_settings = session_settings
        folder = _items.as_workspace(workspace)
        opening = OpenSession(session=session_id, title=title, cwd=cwd or folder)
        self._log = Log(sidecar, opening, folder)
        self._hooks = Hooks(self._log)

    @property
    def hooks(self) -> RunHooks[Any]:
        """For `Runner.run`, to record usage and each call before it runs.

        Given to `Agent.as_tool` too, they record that agent's run as a child session.
        """
        return self._hooks

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """The last `limit` items, oldest first."""
        if limit is None and self.session_settings:
            limit = self.session_settings.limit
        return await self._log.items(limit)

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        """Store all of them or none."""
        if items:
            await self._log.add(cast(list[Block], items))

    async def pop_item(self) -> TResponseInputItem | None:
        """Delete the last item, and return it."""
        item: TResponseInputItem | None = await self._log.pop()
        return item

    async def clear_session(self) -> None:
        """Delete every item. The session stays."""
        await self._log.clear()

    async def _atomic_replace_items(self, items: list[TResponseInputItem]) -> bool:
        """The SDK's compaction calls this where it exists, in place of clearing the session."""
        if type(self).add_items is not SidecarSession.add_items:
            return False  # a subclass may store its items in another form
        await self._log.replace(cast(list[Block], items))
        return True
