"""Subagents whose records lie between their parent's, and are set aside until those are read."""

import pickle
from collections.abc import Callable, Iterator
from typing import IO, Any

import attrs

from ...store import children
from ...store.bookmarks import INLINE
from ..format import Facts
from ..jsonl import Record
from .reader import Reader
from .transcript import Transcript

_Places = list[tuple[int, int]]
"""Each record's number in the parent's transcript, and its offset in the spool."""


@attrs.define(kw_only=True)
class _Part(Transcript):
    """What one reading of the parent's transcript has given of a subagent's."""

    spool: IO[bytes]
    places: _Places
    is_whole: bool

    def can_go_on(self, place: Any) -> bool:
        return not self.is_whole

    def records(self, place: Any) -> Iterator[Record]:
        self.place = max(place or 0, self.places[-1][0])
        for number, offset in self.places:
            if number > (place or 0):  # a kill may have come before the parent was stored
                self.spool.seek(offset)
                yield pickle.load(self.spool)


@attrs.define
class InlineSubagents:
    parent: Transcript
    spool: IO[bytes]
    take_in: Callable[[str, Transcript, Facts], bool]
    """Stores a subagent, given what its parent says of it. False if it is not wanted."""
    _places: dict[str, _Places] = attrs.Factory(dict)

    def add(self, agent: str, record: Record, parent: Reader) -> None:
        parent.log.progress.records += 1
        data = pickle.dumps(record)  # first, since it fails on one that is nested too deeply
        parent.log.note_subagent(agent)
        self._places.setdefault(agent, []).append((parent.log.progress.records, self.spool.tell()))
        self.spool.write(data)

    def store(self, parent: Reader, *, is_whole: bool) -> None:
        for agent, places in self._places.items():
            part = _Part(
                name=f"{self.parent.name}{INLINE}{agent}",
                stamp=self.parent.stamp,
                began=self.parent.began,
                spool=self.spool,
                places=places,
                is_whole=is_whole,
            )
            told = parent.log.progress.subagents[agent] | {
                "cwd": parent.log.progress.facts.get("cwd")
            }
            if self.take_in(agent, part, told):
                children.add(parent.log.db, agent)
