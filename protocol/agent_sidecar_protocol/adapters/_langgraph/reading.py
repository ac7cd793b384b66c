"""Finding a thread's checkpoints, and fetching their values."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import agent_sidecar_protocol as wire

from ...errors import ErrorKind, SidecarError
from . import stored
from .logs import Held
from .sessions import Sessions
from .stored import Codec, Key, Record, Run, Serialized, Writes

_FIRST_PAGE, _LARGEST_PAGE = 2, 512
_ROW = list[Serialized]


class Thread(NamedTuple):
    """One thread's session, and the means to reach it."""

    id: str
    session: str
    sessions: Sessions
    codec: Codec

    def listing(self, prefix: str, **page: Any) -> wire.GetManyMetadata:
        return wire.GetManyMetadata(session=self.session, prefix=prefix, **page)

    def entries(self, prefix: str, **page: Any) -> dict[str, str]:
        found: Any = self.sessions.within(self.session, self.listing(prefix, **page))
        return found or {}

    def setting(self, key: str, value: str | None, **condition: Any) -> wire.SetMetadata:
        """None deletes."""
        return wire.SetMetadata(
            session=self.session, key=key, value=value, delete=value is None, **condition
        )

    def batch(self, calls: list[wire.Call[Any]], *, create: bool = False) -> list[Any] | None:
        return self.sessions.batch(self.session, calls, create=create)


class Found(NamedTuple):
    """A checkpoint's packed record, and the packed writes of each of its tasks."""

    key: Key
    record: str
    writes: dict[str, str]


def find(thread: Thread, namespace: str, checkpoint: str | None) -> Found | None:
    """Without an id, the latest."""
    if not checkpoint:
        return next(newest_first(thread, namespace), None)
    prefix = Key(namespace, checkpoint).text
    return next(_grouped(_descending(thread, prefix, None, size=64)), None)


def newest_first(thread: Thread, namespace: str, before: str | None = None) -> Iterator[Found]:
    bound = None if before is None else Key(namespace, before).text
    return _grouped(_descending(thread, stored.namespace_prefix(namespace), bound, _FIRST_PAGE))


def matching(
    thread: Thread, namespace: str | None, checkpoint: str | None, before: str | None
) -> Iterator[Found]:
    """Newest first. What is None matches any."""
    found: Iterable[Found]
    if namespace is None:
        every = _grouped(_descending(thread, stored.CHECKPOINTS, None, _LARGEST_PAGE))
        found = sorted(every, key=lambda one: one.key.checkpoint, reverse=True)
    elif checkpoint:
        found = filter(None, [find(thread, namespace, checkpoint)])
    else:
        found = newest_first(thread, namespace, before)
    for one in found:
        is_early_enough = not before or one.key.checkpoint < before
        if is_early_enough and (not checkpoint or one.key.checkpoint == checkpoint):
            yield one


def ancestors(
    thread: Thread, namespace: str, checkpoint: str | None
) -> Iterator[tuple[Found, Record]]:
    """Nearest first. They are read by the page, since a parent is nearly always the older."""
    if not (found := find(thread, namespace, checkpoint)):
        return
    older = newest_first(thread, namespace, found.key.checkpoint)
    record = thread.codec.unpack(found.record, Record)
    while parent := record.parent:
        found = next((one for one in older if one.key.checkpoint <= parent), None)
        if not found or found.key.checkpoint != parent:
            found = find(thread, namespace, parent)
        if not found:
            return
        record = thread.codec.unpack(found.record, Record)
        yield found, record


def _descending(
    thread: Thread, prefix: str, before: str | None, size: int
) -> Iterator[tuple[str, str]]:
    while True:
        page = thread.entries(prefix, before=before, descending=True, limit=size)
        yield from page.items()
        if len(page) < size:
            return
        before, size = min(page), min(size * 4, _LARGEST_PAGE)


def _grouped(entries: Iterable[tuple[str, str]]) -> Iterator[Found]:
    """From keys in descending order. Writes whose checkpoint is not yet stored are passed over."""
    writes: dict[Key, dict[str, str]] = defaultdict(dict)
    for text, value in entries:
        key = Key.parse(text)
        if key.task is None:
            yield Found(key, value, writes.pop(key, {}))
        else:
            writes[Key(key.namespace, key.checkpoint)][key.task] = value


def pending_writes(codec: Codec, found: Found) -> list[tuple[str, str, Serialized]]:
    """The task, channel and value of each, in the order in which LangGraph applies them."""
    tasks = {task: codec.unpack(text, Writes) for task, text in found.writes.items()}
    return [
        (task, *tasks[task].values[index])
        for task in sorted(tasks, key=lambda task: (tasks[task].path, task))
        for index in sorted(tasks[task].values)
    ]


class Fetcher:
    """Fetches logged values. It keeps their items, which a thread's other checkpoints share."""

    def __init__(self, thread: Thread) -> None:
        self._thread = thread
        self._items: dict[str, dict[int, tuple[Serialized, int]]] = defaultdict(dict)
        """For each log and number, the item and its row."""
        self._heads: dict[str, str] = {}

    def values(self, found: Found, record: Record) -> dict[str, Held] | None:
        """None if the checkpoint has been deleted or replaced since it was found."""
        runs = [(logged.log, run) for logged in record.logged.values() for run in logged.runs]
        if (missing := self._missing(runs)) and not self._fetch(found, missing):
            return None
        if self._missing(missing):
            message = f"checkpoint {found.key.checkpoint!r} lacks some of its values"
            raise SidecarError(ErrorKind.CORRUPT, message)
        return {channel: self._held(logged) for channel, logged in record.logged.items()}

    def _held(self, logged: stored.Logged) -> Held:
        items, rows = zip(*map(self._items[logged.log].__getitem__, logged.numbers()), strict=True)
        return Held(logged, list(items), list(rows), self._heads[logged.log])

    def _missing(self, runs: list[tuple[str, Run]]) -> list[tuple[str, Run]]:
        return [
            (log, run)
            for log, run in runs
            if log not in self._heads
            or not all(map(self._items[log].__contains__, range(run.start, run.stop)))
        ]

    def _fetch(self, found: Found, runs: list[tuple[str, Run]]) -> bool:
        thread, heads = self._thread, {log: stored.HEADS + log for log, _ in runs}
        check = wire.GetManyMetadata(session=thread.session, keys=[found.key.text, *heads.values()])
        ranges = [
            thread.listing(
                stored.ROWS,
                after=stored.row_key(log, run.row - 1),
                before=stored.row_key(log, run.stop),
            )
            for log, run in runs
        ]
        checked, *pages = thread.batch([check, *ranges]) or [{}]
        if checked.get(found.key.text) != found.record:
            return False
        self._heads |= {log: checked[key] for log, key in heads.items() if checked[key]}
        for key, text in {key: text for page in pages for key, text in page.items()}.items():
            log, start = stored.parse_row_key(key)
            for number, item in enumerate(thread.codec.unpack(text, _ROW), start):
                self._items[log][number] = item, start
        return True
