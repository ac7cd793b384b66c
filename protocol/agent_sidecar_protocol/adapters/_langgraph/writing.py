"""Storing a checkpoint, and a task's writes."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

from langgraph.checkpoint.base import WRITES_IDX_MAP, Checkpoint, CheckpointMetadata

import agent_sidecar_protocol as wire

from ...errors import ErrorKind, SidecarError
from . import conversation, logs, reading, stored
from .logs import Held
from .memo import Memo, serialize
from .reading import Thread
from .stored import Key, Record, Serialized, Writes

_INLINE_BYTES = 256


class Kept(NamedTuple):
    """A checkpoint that is at hand: its packed record, its logged values and its messages."""

    record: str
    values: dict[str, Held]
    memo: Memo


class Draft:
    """A checkpoint that is serialized and ready to be stored."""

    def __init__(
        self,
        thread: Thread,
        key: Key,
        parent: str | None,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        memo: Memo,
    ) -> None:
        self._thread, self._key, self._checkpoint = thread, key, checkpoint
        dumps = thread.codec.dumps
        rest = dumps({**checkpoint, "channel_values": {}})
        self._record = Record(parent, rest, dumps(metadata), {}, {})
        self._large: dict[str, tuple[list[Serialized], bool]] = {}
        self._memo: Memo = {}
        # Every value is looked at every time, since a node may have changed one in place.
        for channel, value in checkpoint["channel_values"].items():
            is_list = _is_worth_splitting(value)
            items = serialize(thread.codec, value, memo, self._memo) if is_list else [dumps(value)]
            if _is_large(items):
                self._large[channel] = items, is_list
            else:
                self._record.inline[channel] = dumps(value) if is_list else items[0]

    def store(self, bases: Mapping[str, Held]) -> Kept:
        """It is a `conflict` if another writer has touched the log of a base."""
        thread, values, new_items = self._thread, {}, {}
        calls: list[wire.Call[Any]] = []
        for channel, (items, is_list) in self._large.items():
            base = bases.get(channel)
            values[channel], new = logs.extend(base, items, is_list=is_list)
            calls += _extending(thread, base, values[channel], new)
            if is_list:
                new_items[channel] = new
        self._record.logged = {channel: held.logged for channel, held in values.items()}
        calls.append(thread.setting(self._key.text, record := thread.codec.pack(self._record)))
        if events := self._events(new_items.get(conversation.CHANNEL)):
            calls.append(wire.AppendEvents(session=thread.session, events=events))
        thread.batch(calls, create=True)
        if conversation.CHANNEL not in bases and (title := conversation.title_of(events)):
            thread.sessions.give_title(thread.session, title)
        return Kept(record, values, self._memo)

    def _events(self, new: Sequence[int] | None) -> list[wire.NewEvent]:
        """None for a subgraph, nor where the state may be encrypted, since events are not."""
        if self._key.namespace or not self._thread.codec.is_plain:
            return []
        messages = self._checkpoint["channel_values"].get(conversation.CHANNEL)
        if type(messages) is not list:
            messages, new = self._written_messages(), None
        indexes = range(len(messages)) if new is None else new
        return conversation.events_of(messages, indexes, cache(self._last_turn))

    def _written_messages(self) -> list[Any]:
        """Those of a DeltaChannel are only in the writes that led here."""
        thread, parent, messages = self._thread, self._record.parent, []
        is_updated = conversation.CHANNEL in (self._checkpoint.get("updated_channels") or ())
        if is_updated and parent and (found := reading.find(thread, self._key.namespace, parent)):
            for _, channel, data in reading.pending_writes(thread.codec, found):
                if channel == conversation.CHANNEL:
                    value = thread.codec.loads(data)
                    messages += value if type(value) is list else [value]
        return messages

    def _last_turn(self) -> str | None:
        session = self._thread.session
        newest = wire.ListEvents(session=session, types=["message"], newest_first=True, limit=1)
        page = self._thread.sessions.within(session, newest)
        return page.events[0].turn_id if page and page.events else None


def store_writes(thread: Thread, key: Key, path: str, writes: Sequence[tuple[str, Any]]) -> None:
    """A write that is stored stays, but for a special one such as an error, which is replaced."""
    new = {
        WRITES_IDX_MAP.get(channel, index): (channel, thread.codec.dumps(value))
        for index, (channel, value) in enumerate(writes)
    }
    old = None
    while True:
        kept = thread.codec.unpack(old, Writes) if old is not None else Writes(path, {})
        special = {index: write for index, write in new.items() if index < 0}
        merged = thread.codec.pack(Writes(kept.path or path, new | kept.values | special))
        call = thread.setting(key.text, merged, expected=wire.Expected(value=old))
        try:
            return thread.sessions.within(thread.session, call, create=True)
        except SidecarError as error:
            if error.kind is not ErrorKind.CONFLICT:
                raise
            old = error.details["value"]


def _is_worth_splitting(value: Any) -> bool:
    """A list of numbers, such as an embedding, is not."""
    return type(value) is list and bool(value) and not isinstance(value[0], int | float)


def _is_large(items: list[Serialized]) -> bool:
    return any(size >= _INLINE_BYTES for size in accumulate(len(data) for _, data in items))


def _extending(
    thread: Thread, base: Held | None, held: Held, new: list[int]
) -> list[wire.Call[Any]]:
    log, old = held.logged.log, base.head if base else None
    calls: list[wire.Call[Any]] = [
        thread.setting(stored.HEADS + log, held.head, expected=wire.Expected(value=old or None))
    ]
    if new:
        key = stored.row_key(log, logs.next_number(held.head) - len(new))
        calls.append(thread.setting(key, thread.codec.pack([held.items[index] for index in new])))
    return calls
