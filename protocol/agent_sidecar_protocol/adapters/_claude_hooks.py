"""The Claude SDK's hooks. They hold a tool back until its call and a checkpoint are on disk.

The SDK tells its store of an entry a moment after it happened, so each hook first waits for that.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import cast

from claude_agent_sdk import HookContext, HookInput, HookJSONOutput, SessionKey

from .. import AppendEvents, ListTurns, NewEvent, OpenSession, SidecarError
from .._content import Block, blocks, part, string
from .._conversation import ToolCalls
from ..client import AsyncSidecar
from . import _items

_PATIENCE_SECONDS = 5.0
_REMEMBERED = 10_000


class Hooks:
    def __init__(
        self,
        sidecar: AsyncSidecar,
        session_of: Callable[[SessionKey], Awaitable[str]],
        writing: asyncio.Lock,
    ) -> None:
        self.early_calls: set[str] = set()
        """The calls that were stored here, because their entries were too long in coming."""
        self._sidecar, self._session_of, self._writing = sidecar, session_of, writing
        self._arrived: dict[tuple[str, str | None], None] = {}  # a set that knows its oldest
        self._arrival = asyncio.Condition()
        self._under_way: dict[str, tuple[str, str]] = {}  # each session's turn and workspace

    async def stored(
        self, key: SessionKey, session: str, entries: list[Block], events: Iterable[NewEvent]
    ) -> None:
        """Hear of a batch that is on disk, while its session is still open."""
        turn, workspace = self._under_way.get(session, (None, ""))
        # The SDK calls no hook at the end of a turn that fails or is interrupted.
        if turn and any(event.turn_id == turn and _ends_badly(event) for event in events):
            del self._under_way[session]
            await _items.checkpoint(self._sidecar, session, turn, workspace, "end")
        for entry in entries:
            calls = (string(block, "id") for block in blocks(part(entry, "message").get("content")))
            for name in filter(None, (string(entry, "promptId"), *calls)):
                self._arrived[key["session_id"], name] = None
        while len(self._arrived) > _REMEMBERED:
            del self._arrived[next(iter(self._arrived))]
        async with self._arrival:
            self._arrival.notify_all()

    async def before_tool(
        self, workspace: str | None, given: HookInput, _: str | None, __: HookContext
    ) -> HookJSONOutput:
        asked = cast(Block, given)
        try:
            if not await self._wait_for(asked, "tool_use_id"):
                await self._store_call(asked)
            if workspace:
                await self._checkpoint(asked, workspace, ends=False)
        except (SidecarError, TimeoutError) as error:
            # The SDK would let the tool run after an exception.
            reason = f"agent-sidecar could not record the call: {error}"
            return {
                "continue_": False,
                "stopReason": reason,
                "hookSpecificOutput": {
                    "hookEventName": "PreToolUse",
                    "permissionDecision": "deny",
                    "permissionDecisionReason": reason,
                },
            }
        return {}

    async def at_stop(
        self, workspace: str, given: HookInput, _: str | None, __: HookContext
    ) -> HookJSONOutput:
        if await self._wait_for(cast(Block, given), "prompt_id"):
            await self._checkpoint(cast(Block, given), workspace, ends=True)
        return {}

    async def _wait_for(self, asked: Block, field: str) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS), self._arrival:
                await self._arrival.wait_for(lambda: self._has(asked, field))
        async with self._writing:  # the entry may be in a write that is taking long
            return self._has(asked, field)

    def _has(self, asked: Block, field: str) -> bool:
        return (asked["session_id"], asked.get(field)) in self._arrived

    async def _store_call(self, asked: Block) -> None:
        key = _key(asked)
        if agent := asked.get("agent_id"):
            key["subpath"] = f"subagents/agent-{agent}"
        if not self._has(asked, "prompt_id"):
            raise TimeoutError("the SDK has not passed the prompt to its store")
        session = await self._session_of(key)
        async with self._writing, _items.opened(self._sidecar, _finding(session)):
            if not self._has(asked, "tool_use_id"):
                call = ToolCalls().call(
                    asked["tool_use_id"], asked["tool_name"], asked["tool_input"]
                )
                turn = await self._last_turn(session)
                event = NewEvent(type=call.type, payload=call.payload, turn_id=turn)
                await self._sidecar.call(AppendEvents(session=session, events=[event]))
                self.early_calls.add(asked["tool_use_id"])

    async def _checkpoint(self, asked: Block, workspace: str, *, ends: bool) -> None:
        session = await self._session_of(_key(asked))
        async with self._writing, _items.opened(self._sidecar, _finding(session)):
            if (turn := await self._last_turn(session)) is None:
                return
            if self._under_way.get(session) != (turn, workspace):
                await _items.checkpoint(self._sidecar, session, turn, workspace, "start")
                self._under_way[session] = turn, workspace
            if ends:
                await _items.checkpoint(self._sidecar, session, turn, workspace, "end")
                del self._under_way[session]

    async def _last_turn(self, session: str) -> str | None:
        turns = await self._sidecar.call(ListTurns(session=session))
        return turns[-1].turn_id if turns else None


def _key(asked: Block) -> SessionKey:
    project = Path(asked["transcript_path"]).parent.name
    return {"project_key": project, "session_id": asked["session_id"]}


def _finding(session: str) -> OpenSession:
    return OpenSession(session=session, create=False)


def _ends_badly(event: NewEvent) -> bool:
    is_error = event.type == "message" and event.payload.get("stopReason") == "error"
    return is_error or event.type == "turn_end"
