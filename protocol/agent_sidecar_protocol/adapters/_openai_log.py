"""Keeps the items of one OpenAI conversation in a session, a turn for each prompt."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from itertools import groupby
from typing import Any

from .. import (
    AppendEvents,
    Batch,
    Call,
    DeleteAllTurns,
    DeleteEvents,
    ErrorKind,
    Event,
    GetSessionInfo,
    ListEvents,
    ListTurns,
    NewEvent,
    OpenSession,
    SidecarError,
    StoreFileEdit,
    UpdateSession,
    UsagePayload,
)
from .._content import Block, part, text_of
from .._conversation import ToolCalls, TypedPayload, as_title
from ..client import AsyncSidecar
from . import _items, _openai_items
from ._items import ITEM

_REPLACING = "replacesItems"
"""Set in the payload of a `context` event after which the SDK's history begins anew."""
_FROM_MODEL = ["message", "reasoning", "tool_call", "tool_result", "context"]


class Log:
    def __init__(self, sidecar: AsyncSidecar, opening: OpenSession, workspace: str | None) -> None:
        self.sidecar, self.session = sidecar, opening.session
        self.is_ending = False
        """The run has its final output, so the next items are the last of their turn."""
        self._creating, self._workspace = opening, workspace
        self._finding = OpenSession(session=self.session, create=False)
        self._writing = asyncio.Lock()
        self._calls = ToolCalls()

    async def items(self, limit: int | None) -> list[Any]:
        found: list[Any] = []
        async with _items.opened(self.sidecar, self._finding) as exists:
            if exists:
                async for event in self._items_backward():
                    if limit is not None and len(found) >= limit:
                        break
                    found.append(event.payload)
        return found[::-1]

    async def add(self, items: Sequence[Block]) -> None:
        prompts = [text_of(item.get("content")) for item in items if item.get("role") == "user"]
        async with self._writable(self._creating):
            turns = _turns(items, await self._last_turn())
            early = await self._early_events()
            events: list[NewEvent] = []
            more: list[Call[Any]] = []
            meanings = _openai_items.meanings(items, self._calls)
            for item, turn in zip(items, turns, strict=True):
                if edit := _openai_items.edit_of(item, self._calls, turn, self._folder):
                    more.append(StoreFileEdit(session=self.session, edit=edit))
                meant = next(meanings)
                events += _items.events_of(item, meant, turn, _claim(early, meant, turn))
            is_answered = _openai_items.is_answer(items[-1])
            ends = not prompts and (is_answered or self.is_ending)
            if ends and not is_answered:
                outcome = {"outcome": "completed"}
                events.append(NewEvent(type="turn_end", payload=outcome, turn_id=turns[-1]))
            if any(prompts) and not await self._title():
                title = as_title(next(filter(None, prompts)))
                more.append(UpdateSession(session=self.session, title=title))
            await self._write(events, *more)
            self.is_ending = False
            if self._workspace and (ends or (prompts and not is_answered)):
                await _items.checkpoint(
                    self.sidecar,
                    self.session,
                    turns[-1],
                    self._workspace,
                    "end" if ends else "start",
                )

    async def add_response(self, output: Sequence[Block], usage: UsagePayload) -> None:
        """Store what a response used and, if it calls tools, what it means. Items come later."""
        async with self._writable(self._creating):
            turn = await self._last_turn() or _new_id()
            events: list[NewEvent] = []
            if any(map(_openai_items.is_call, output)):
                for meant in _openai_items.meanings(output, ToolCalls()):
                    events += _items.events_of(None, meant, turn, _new_id())[1:]
            events.append(NewEvent(type="provider_usage", payload=usage, turn_id=turn))
            await self._write(events, UpdateSession(session=self.session, model=usage.get("model")))

    async def replace(self, items: Sequence[Block]) -> None:
        """Begin the SDK's history anew. The turns so far stay, with all that they mean."""
        async with self._writable(self._creating):
            turn = await self._last_turn() or _new_id()
            note = {"content": _openai_items.COMPACTED, _REPLACING: True}
            events = [NewEvent(type="context", payload=note, turn_id=turn)]
            events += (_items.events_of(item, [], turn, _new_id())[0] for item in items)
            await self._write(events)

    async def pop(self) -> Any:
        async with self._writable(self._finding) as exists:
            while exists and (last := await anext(self._items_backward(), None)):
                try:
                    doomed = await self._going_with(last)
                    await self._delete(DeleteEvents(session=self.session, sequences=doomed), doomed)
                    return last.payload
                except SidecarError as error:
                    if error.kind is not ErrorKind.CONFLICT:  # another object popped it first
                        raise
        return None

    async def clear(self) -> None:
        async with self._writable(self._finding) as exists:
            if exists:
                await self._delete(DeleteAllTurns(session=self.session))

    @property
    def _folder(self) -> str | None:
        return self._workspace or self._creating.cwd

    @asynccontextmanager
    async def _writable(self, opening: OpenSession) -> AsyncIterator[bool]:
        async with self._writing, _items.opened(self.sidecar, opening) as exists:
            yield exists

    async def _write(self, events: list[NewEvent], *more: Call[Any]) -> None:
        calls = [AppendEvents(session=self.session, events=events), *more]
        await self.sidecar.call(Batch(session=self.session, calls=calls))

    async def _delete(self, deletion: Call[Any], sequences: list[int] | None = None) -> None:
        """A title that quotes the first prompt goes with that prompt."""
        calls = [deletion]
        listing = ListEvents(session=self.session, types=["message"], limit=10, raw=True)
        for event in (await self.sidecar.call(listing)).events:
            said = part(event.payload)
            if said.get("role") == "user" and (text := text_of(said.get("content"))):
                is_deleted = sequences is None or event.sequence in sequences
                if is_deleted and self._creating.title != as_title(text) == await self._title():
                    calls.append(UpdateSession(session=self.session, title=""))
                break
        await self.sidecar.call(Batch(session=self.session, calls=calls))

    async def _title(self) -> str | None:
        info = await self.sidecar.call(GetSessionInfo(session=self.session))
        return info.title if info else None

    async def _last_turn(self) -> str | None:
        turns = await self.sidecar.call(ListTurns(session=self.session))
        return turns[-1].turn_id if turns else None

    async def _items_backward(self) -> AsyncIterator[Event]:
        async for event in _items.backward(self.sidecar, self.session, [ITEM, "context"]):
            if event.type == ITEM:
                yield event
            elif part(event.payload).get(_REPLACING):
                return

    async def _early_events(self) -> list[Event]:
        """Those of the last response whose items have not come yet, in order."""
        found: list[Event] = []
        claimed = {""}
        async for event in _items.backward(self.sidecar, self.session, [ITEM, *_FROM_MODEL]):
            if event.type == ITEM:
                claimed.add(_items.item_id_of(event))
                item = part(event.payload)
                if _openai_items.is_input(item) or str(item.get("type")).endswith("_output"):
                    break
            else:
                found.append(event)
            if event.type == "tool_call" and "id" in part(event.payload):
                self._calls.open.setdefault(event.payload["id"], event.payload)
        return [event for event in reversed(found) if _items.item_id_of(event) not in claimed]

    async def _going_with(self, last: Event) -> list[int]:
        """The last item, its early events, and what has followed it. Usage stays spent."""
        name, types = _items.item_id_of(last), [*_FROM_MODEL, "turn_end"]
        found = _items.backward(self.sidecar, self.session, types, turn_id=last.turn_id)
        return [last.sequence] + [
            event.sequence
            async for event in found
            if event.sequence > last.sequence or (name and _items.item_id_of(event) == name)
        ]


def _turns(items: Sequence[Block], turn: str | None) -> list[str]:
    """Each item's turn. Input messages in a row are one prompt, if one of them is the user's."""
    turns: list[str] = []
    for is_input, group in groupby(items, _openai_items.is_input):
        roles = [item.get("role") for item in group]
        if turn is None or (is_input and "user" in roles):
            turn = _new_id()
        turns += [turn] * len(roles)
    return turns


def _claim(early: list[Event], meant: list[TypedPayload], turn: str) -> str:
    """An item's id: that of its early events if it has any, so that they are not stored again."""
    for event in early if meant else ():
        if event.turn_id == turn and _identity(event.type, event.payload) == _identity(*meant[0]):
            early.remove(event)
            return _items.item_id_of(event)
    return _new_id()


def _identity(type: str, payload: Any) -> tuple[Any, ...]:
    """What stays the same when the SDK tidies an item for storing."""
    fields = part(payload)
    if type == "tool_call":
        return type, fields.get("id")
    return type, fields.get("role"), text_of(fields.get("content")), fields.get("signature")


def _new_id() -> str:
    return str(uuid.uuid4())
