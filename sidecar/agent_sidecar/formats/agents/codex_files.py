"""The files that make up a Codex thread: its own rollouts, and those that it forked from.

A revert begins a new rollout of the same thread, and a fork's first rollout holds only its own
records. Either points to where its history lies with `history_base`.
"""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .. import jsonl
from ..format import Import
from ..homes import CODEX_FOLDERS, CODEX_ROLLOUT, codex_home_of
from ..jsonl import Record, number, part, string

_MAX_FORK_DEPTH = 200


def meta_of(head: list[Record]) -> Record:
    metas = (part(record, "payload") for record in head if record.get("type") == "session_meta")
    return next(metas, {})


def earlier_records(file: Import) -> Iterator[Record]:
    """All that came before a rollout's own records."""
    name = CODEX_ROLLOUT.fullmatch(file.path.name)
    if not (name and name[2]) and "history_base" not in meta_of(file.head):
        return
    home = codex_home_of(file.path)
    roots = [home / folder for folder in CODEX_FOLDERS] if home else [file.path.parent]
    named = (
        (CODEX_ROLLOUT.fullmatch(p.name), p) for root in roots for p in root.rglob("rollout-*")
    )
    rollouts = {(one[1], one[2] or one[1]): path for one, path in named if one}
    yield from _history(file, file.path, rollouts, 0)


def _history(
    file: Import, path: Path, rollouts: dict[tuple[str, str], Path], depth: int
) -> Iterator[Record]:
    """The thread's earlier rollouts whole, reverted turns included, after what it forked from."""
    name = CODEX_ROLLOUT.fullmatch(path.name)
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


def _records(path: Path) -> Iterator[Record]:
    with jsonl.open_lines(path) as file, suppress(*jsonl.UNPACKING_ERRORS):
        yield from filter(None, map(jsonl.parse, file))
