"""The files that make up a Codex thread: its rollouts, those that it forked from, and its name.

A revert begins a new rollout of the same thread, and a fork's first rollout holds only its own
records. Either points to where its history lies with `history_base`.
"""

import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from .. import jsonl
from ..format import Import
from ..jsonl import Record, number, part, string
from ..transcripts.reader import UUID

FOLDERS = ("sessions", "archived_sessions")

_NAME = re.compile(rf"rollout-.*?({UUID.pattern})(?:_({UUID.pattern}))?\.jsonl(?:\.zst)?")
_MAX_FORK_DEPTH = 200


def is_rollout(path: Path) -> bool:
    return path.name.lower().endswith((".jsonl", ".jsonl.zst"))


def meta_of(head: list[Record]) -> Record:
    metas = (part(record, "payload") for record in head if record.get("type") == "session_meta")
    return next(metas, {})


def thread_name(path: Path) -> str | None:
    if (name := _NAME.fullmatch(path.name)) and (home := _home(path)):
        with suppress(OSError):
            status = (index := home / "session_index.jsonl").stat()
            return _names(index, status.st_size, status.st_mtime_ns).get(name[1])
    return None


@lru_cache(maxsize=2)
def _names(index: Path, *_: int) -> dict[str | None, str | None]:
    """The other arguments tell the cache that the file has changed."""
    return {string(one, "id"): string(one, "thread_name") for one in _records(index)}


def earlier_records(file: Import) -> Iterator[Record]:
    """All that came before a rollout's own records."""
    name = _NAME.fullmatch(file.path.name)
    if not (name and name[2]) and "history_base" not in meta_of(file.head):
        return
    home = _home(file.path)
    roots = [home / folder for folder in FOLDERS] if home else [file.path.parent]
    named = ((_NAME.fullmatch(p.name), p) for root in roots for p in root.rglob("rollout-*"))
    rollouts = {(one[1], one[2] or one[1]): path for one, path in named if one}
    yield from _history(file, file.path, rollouts, 0)


def _history(
    file: Import, path: Path, rollouts: dict[tuple[str, str], Path], depth: int
) -> Iterator[Record]:
    """The thread's earlier rollouts whole, reverted turns included, after what it forked from."""
    name = _NAME.fullmatch(path.name)
    thread, own = (name[1], name[2] or name[1]) if name else (None, "")
    earlier = [one for (of, at), one in sorted(rollouts.items()) if of == thread and at < own]
    meta = meta_of(jsonl.first_records(earlier[0] if earlier else path))
    if (base := part(meta, "history_base")) and not parent_thread(meta):
        sources = (one for (_, at), one in rollouts.items() if at == base.get("thread_id"))
        if (source := next(sources, None)) and depth < _MAX_FORK_DEPTH:
            end = number(base, "end_ordinal_exclusive")
            yield from _history(file, source, rollouts, depth + 1)
            yield from itertools.takewhile(lambda r: number(r, "ordinal") < end, _records(source))
        else:
            file.warnings.append(f"{file.path}: its earlier history is in a file that is not here")
    for one in earlier:
        yield from _records(one)


def parent_thread(meta: Record) -> str | None:
    """The thread that started this one as its subagent."""
    spawn = part(meta, "source", "subagent", "thread_spawn")
    return string(spawn, "parent_thread_id") or string(meta, "parent_thread_id")


def _home(path: Path) -> Path | None:
    return next((one.parent for one in path.parents[:5] if one.name in FOLDERS), None)


def _records(path: Path) -> Iterator[Record]:
    with jsonl.open_lines(path) as file, suppress(*jsonl.UNPACKING_ERRORS):
        yield from filter(None, map(jsonl.parse, file))
