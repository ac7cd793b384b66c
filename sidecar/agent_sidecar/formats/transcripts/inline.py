"""Subagents whose records lie between their parent's, and are set aside until those are read."""

import pickle
from collections.abc import Callable, Iterator
from typing import IO, Any

import attrs

from ..jsonl import Record
from .reader import Reader
from .transcript import Transcript

INLINE = "\0"
"""Joins the name of the parent's source and a subagent's session, to name the subagent's."""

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
    take_in: Callable[[str, Transcript], None]
    _places: dict[str, _Places] = attrs.Factory(dict)

    def add(self, agent: str, record: Record, parent: Reader) -> None:
        parent.log.progress.records += 1
        parent.log.note_subagent(agent)
        self._places.setdefault(agent, []).append((parent.log.progress.records, self.spool.tell()))
        pickle.dump(record, self.spool)

    def store(self, *, is_whole: bool) -> None:
        for agent, places in self._places.items():
            part = _Part(
                name=f"{self.parent.name}{INLINE}{agent}",
                stamp=self.parent.stamp,
                began=self.parent.began,
                spool=self.spool,
                places=places,
                is_whole=is_whole,
            )
            self.take_in(agent, part)
