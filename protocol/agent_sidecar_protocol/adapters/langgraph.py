"""A LangGraph checkpointer that keeps each thread as a session."""

import asyncio
import builtins
import heapq
import itertools
import threading
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import unquote

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
    get_checkpoint_id,
    get_checkpoint_metadata,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from ..client import AsyncSidecar, Sidecar
from ..errors import ErrorKind, SidecarError
from ._langgraph import reading, stored, upkeep, writing
from ._langgraph.logs import Held
from ._langgraph.reading import Fetcher, Found, Thread
from ._langgraph.sessions import MAX_OPEN, Sessions
from ._langgraph.stored import Codec, Key, Record
from ._langgraph.writing import Draft, Kept

__all__ = ["SidecarSaver"]


class SidecarSaver(BaseCheckpointSaver[int]):
    """Serves blocking and async graphs alike, on either client.

    A thread is the session `<prefix>/<thread id>`, with the id percent-encoded.
    """

    def __init__(
        self,
        sidecar: Sidecar | AsyncSidecar,
        *,
        prefix: str = "langgraph",
        serde: SerializerProtocol | None = None,
    ) -> None:
        super().__init__(serde=serde)
        self._sessions = Sessions(
            sidecar._sidecar if isinstance(sidecar, AsyncSidecar) else sidecar
        )
        self._prefix = f"{prefix}/"
        self._recent = _Recent()

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        thread, namespace = self._place(config)
        while found := reading.find(thread, namespace, get_checkpoint_id(config)):
            record = thread.codec.unpack(found.record, Record)
            kept = self._recent.get(thread, namespace)
            is_at_hand = kept.record == found.record
            values = kept.values if is_at_hand else Fetcher(thread).values(found, record)
            if values is not None:
                self._recent.set(thread, namespace, Kept(found.record, values, kept.memo))
                return _tuple(thread, found, record, values)
        return None

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        wanted = (config or {}).get("configurable", {})
        threads = [self._thread(wanted["thread_id"])] if "thread_id" in wanted else self._threads()
        bound = get_checkpoint_id(before) if before else None
        histories = [_history(thread, wanted, bound, filter or {}) for thread in threads]
        newest_first = heapq.merge(*histories, key=lambda one: one.checkpoint["id"], reverse=True)
        yield from itertools.islice(newest_first, None if limit is None else max(limit, 0))

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        thread, namespace = self._place(config)
        key, parent = Key(namespace, checkpoint["id"]), get_checkpoint_id(config)
        kept = self._recent.get(thread, namespace)
        metadata = get_checkpoint_metadata(config, metadata)
        draft = Draft(thread, key, parent, checkpoint, metadata, kept.memo)
        for bases in _bases(thread, namespace, parent, kept):
            try:
                self._recent.set(thread, namespace, draft.store(bases))
                break
            except SidecarError as error:
                if error.kind is not ErrorKind.CONFLICT:
                    raise
        else:  # logs of its own meet no other writer
            self._recent.set(thread, namespace, draft.store({}))
        return _config(thread, namespace, key.checkpoint)

    def put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        thread, namespace = self._place(config)
        key = Key(namespace, config["configurable"]["checkpoint_id"], task_id)
        writing.store_writes(thread, key, task_path, writes)

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        thread, namespace = self._place(config)
        histories: dict[str, DeltaChannelHistory] = {name: {"writes": []} for name in channels}
        unseeded, loads = set(channels), thread.codec.loads
        for found, record in reading.ancestors(thread, namespace, get_checkpoint_id(config)):
            for task, channel, value in reversed(reading.pending_writes(thread.codec, found)):
                if channel in unseeded:
                    histories[channel]["writes"].append((task, channel, loads(value)))
            if seeded := unseeded & (record.inline.keys() | record.logged.keys()):
                if (values := Fetcher(thread).values(found, record)) is None:
                    raise SidecarError(ErrorKind.CONFLICT, "the checkpoint was pruned meanwhile")
                seeds = _channel_values(thread.codec, record, values)
                for channel in seeded:
                    histories[channel]["seed"] = seeds[channel]
            if not (unseeded := unseeded - seeded):
                break
        for history in histories.values():
            history["writes"].reverse()
        return histories

    def delete_thread(self, thread_id: str) -> None:
        upkeep.delete(self._thread(thread_id))

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        runs = set(map(str, run_ids))
        for thread in self._threads() if runs else ():
            upkeep.delete_runs(thread, runs)

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        upkeep.copy(self._thread(source_thread_id), self._thread(target_thread_id))

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        strategies = {"keep_latest": upkeep.keep_latest, "delete": upkeep.delete}
        if strategy not in strategies:
            raise ValueError(f"strategy must be 'keep_latest' or 'delete', not {strategy!r}")
        if isinstance(thread_ids, str):
            raise TypeError("thread_ids is a string, where a list is expected")
        for thread_id in thread_ids:
            strategies[strategy](self._thread(thread_id))

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await asyncio.to_thread(self.get_tuple, config)

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        history = self.list(config, filter=filter, before=before, limit=limit)
        while one := await asyncio.to_thread(lambda: next(history, None)):
            yield one

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return await asyncio.to_thread(self.put, config, checkpoint, metadata, new_versions)

    async def aput_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        await asyncio.to_thread(self.put_writes, config, writes, task_id, task_path)

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        read = self.get_delta_channel_history
        return await asyncio.to_thread(read, config=config, channels=channels)

    async def adelete_thread(self, thread_id: str) -> None:
        await asyncio.to_thread(self.delete_thread, thread_id)

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        await asyncio.to_thread(self.delete_for_runs, run_ids)

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        await asyncio.to_thread(self.copy_thread, source_thread_id, target_thread_id)

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        await asyncio.to_thread(self.prune, thread_ids, strategy=strategy)

    def _thread(self, thread_id: object) -> Thread:
        """The codec is made each time, since LangGraph gives copies of a saver another `serde`."""
        session = self._prefix + stored.escape(str(thread_id))
        return Thread(str(thread_id), session, self._sessions, Codec(self.serde))

    def _threads(self) -> builtins.list[Thread]:
        names = (session.removeprefix(self._prefix) for session in self._sessions.ids(self._prefix))
        return [
            self._thread(unquote(name)) for name in names if stored.escape(unquote(name)) == name
        ]

    def _place(self, config: RunnableConfig) -> tuple[Thread, str]:
        wanted = config["configurable"]
        return self._thread(wanted["thread_id"]), wanted.get("checkpoint_ns") or ""


class _Recent:
    """The checkpoint last read or written, for each of the last few threads and namespaces."""

    def __init__(self) -> None:
        self._kept: dict[tuple[str, str], Kept] = {}
        self._lock = threading.Lock()

    def get(self, thread: Thread, namespace: str) -> Kept:
        """An empty one where there is none."""
        with self._lock:
            return self._kept.get((thread.id, namespace)) or Kept("", {}, {})

    def set(self, thread: Thread, namespace: str, kept: Kept) -> None:
        with self._lock:
            self._kept.pop((thread.id, namespace), None)
            self._kept[thread.id, namespace] = kept
            if len(self._kept) > MAX_OPEN:
                del self._kept[next(iter(self._kept))]


def _bases(
    thread: Thread, namespace: str, parent: str | None, kept: Kept
) -> Iterator[Mapping[str, Held]]:
    """What a new checkpoint may share items with: the one last used, or else its parent."""
    if kept.record:
        yield kept.values
    if parent and (found := reading.find(thread, namespace, parent)):
        yield Fetcher(thread).values(found, thread.codec.unpack(found.record, Record)) or {}


def _history(
    thread: Thread, wanted: Mapping[str, Any], before: str | None, filter: Mapping[str, Any]
) -> Iterator[CheckpointTuple]:
    fetcher = Fetcher(thread)
    for found in reading.matching(
        thread, wanted.get("checkpoint_ns"), wanted.get("checkpoint_id"), before
    ):
        record = thread.codec.unpack(found.record, Record)
        metadata = thread.codec.loads(record.metadata) if filter else {}
        is_wanted = all(metadata.get(name) == value for name, value in filter.items())
        if is_wanted and (values := fetcher.values(found, record)) is not None:
            yield _tuple(thread, found, record, values)


def _tuple(
    thread: Thread, found: Found, record: Record, values: dict[str, Held]
) -> CheckpointTuple:
    codec, namespace = thread.codec, found.key.namespace
    checkpoint = codec.loads(record.checkpoint)
    checkpoint["channel_values"] = _channel_values(codec, record, values)
    writes = reading.pending_writes(codec, found)
    return CheckpointTuple(
        config=_config(thread, namespace, found.key.checkpoint),
        checkpoint=checkpoint,
        metadata=codec.loads(record.metadata),
        parent_config=_config(thread, namespace, record.parent) if record.parent else None,
        pending_writes=[(task, channel, codec.loads(value)) for task, channel, value in writes],
    )


def _channel_values(codec: Codec, record: Record, values: dict[str, Held]) -> dict[str, Any]:
    found = {channel: codec.loads(value) for channel, value in record.inline.items()}
    for channel, held in values.items():
        items = list(map(codec.loads, held.items))
        found[channel] = items if held.logged.is_list else items[0]
    return found


def _config(thread: Thread, namespace: str, checkpoint: str) -> RunnableConfig:
    place = {"thread_id": thread.id, "checkpoint_ns": namespace, "checkpoint_id": checkpoint}
    return {"configurable": place}
