"""Storing each item of a growing list once, however many checkpoints hold it.

A log is a numbered series of items that only grows. Each checkpoint adds its new items as one row,
and refers to its whole list by a few runs of numbers. A log's head has the next number and a random
token. Whoever relies on a log or prunes it compares and sets the head, so that two writers never
take the same numbers, and no checkpoint refers to a row that has just been pruned.
"""

import secrets
from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

from .stored import Logged, Run, Serialized

_MAX_RUNS = 32


class Held(NamedTuple):
    """A logged value with its items, the row that each is in, and its log's head as last seen."""

    logged: Logged
    items: list[Serialized]
    rows: list[int]
    head: str


def new_log() -> str:
    return secrets.token_urlsafe(6)


def new_head(next_number: int) -> str:
    return f"{next_number}:{secrets.token_urlsafe(6)}"


def next_number(head: str) -> int:
    return int(head.partition(":")[0])


def extend(base: Held | None, items: list[Serialized], *, is_list: bool) -> tuple[Held, list[int]]:
    """A value that shares what it can with `base`, and the indexes of the items for its new row."""
    row = next_number(base.head) if base else 1
    runs, rows, new = _share(base, items, row) if base else ([], [], [])
    if not base or len(runs) > _MAX_RUNS:  # a list that is too scattered is stored anew
        new = list(range(len(items)))
        runs, rows = [Run(row, row, row + len(new))], [row] * len(new)
    log = base.logged.log if base else new_log()
    return Held(Logged(log, runs, is_list), items, rows, new_head(row + len(new))), new


def _share(base: Held, items: list[Serialized], row: int) -> tuple[list[Run], list[int], list[int]]:
    """The runs, the row of each item, and the indexes of the new items."""
    if items[: len(base.items)] == base.items:  # the usual case, so worth the short cut
        new = list(range(len(base.items), len(items)))
        runs = _joined([*base.logged.runs, Run(row, row, row + len(new))])
        return runs, base.rows + [row] * len(new), new
    places: dict[Serialized, deque[Run]] = defaultdict(deque)
    for item, its_row, number in zip(base.items, base.rows, base.logged.numbers(), strict=True):
        places[_hashable(item)].append(Run(its_row, number, number + 1))
    singles, new = [], []
    for index, item in enumerate(items):
        if known := places.get(_hashable(item)):
            singles.append(known.popleft())
        else:
            singles.append(Run(row, row + len(new), row + len(new) + 1))
            new.append(index)
    return _joined(singles), [single.row for single in singles], new


def _hashable(item: Serialized) -> Serialized:
    return item[0], bytes(item[1])  # a serializer may give a bytearray


def _joined(runs: Iterable[Run]) -> list[Run]:
    joined: list[Run] = []
    for run in runs:
        if joined and joined[-1].stop == run.start:
            joined[-1] = Run(joined[-1].row, joined[-1].start, run.stop)
        elif run.stop > run.start:
            joined.append(run)
    return joined
