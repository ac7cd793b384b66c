"""Records that form a tree, and which of them the conversation has left behind."""

import itertools
from array import array
from collections.abc import Iterator
from contextlib import contextmanager

from ...store import events
from .event_writer import EventWriter

_ROOT = -1


class Branches:
    """Nodes are numbered in file order, and kept in arrays: there may be a million."""

    def __init__(self, log: EventWriter) -> None:
        self._log = log
        self._nodes: dict[str, int] = {}
        self._parents = array("q")
        self._firsts = array("q")
        self._lasts = array("q")
        self._turns: list[str | None] = []

    def __contains__(self, name: str | None) -> bool:
        return name in self._nodes

    @contextmanager
    def node(self, name: str, parent: str | None, *, is_root: bool) -> Iterator[None]:
        """The block writes the node's events. One whose parent was lost follows the node before."""
        log = self._log
        above = _ROOT if is_root else self._nodes.get(parent or "", len(self._parents) - 1)
        log.turn = None if above == _ROOT else self._turns[above]
        yield
        if name not in self._nodes:
            self._nodes[name] = len(self._parents)
            self._parents.append(above)
            self._firsts.append(log.last - log.written + 1)
            self._lasts.append(log.last)
            self._turns.append(log.turn)

    def events_before(self, name: str | None) -> int:
        """The number of the event before a node's first, or 0 if there is no such node."""
        return self._firsts[self._nodes[name]] - 1 if name in self._nodes else 0

    def settle(self, leaf: str | None, *, whole_turns: bool) -> None:
        """Mark what is not on the way to `leaf`, or only the turns that are not."""
        if leaf not in self._nodes:
            return
        live = bytearray(len(self._parents))
        node = self._nodes[leaf]
        while node != _ROOT:
            live[node], node = True, self._parents[node]
        turns = {None, *itertools.compress(self._turns, live)} if whole_turns else set()
        for node, turn in enumerate(self._turns):
            abandoned = not live[node] and turn not in turns
            events.set_abandoned(self._log.db, self._firsts[node], self._lasts[node], abandoned)
