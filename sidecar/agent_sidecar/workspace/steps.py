"""What a run of turns did to each file, as a list of steps from checkpoints and stored edits.

Two neighbouring checkpoints make a step of each file that differs, if a turn lies between them.
What differs between one turn's end and the next one's start is the user's, and makes none.
"""

import bisect
import itertools
import os
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from agent_sidecar_protocol import DiffSource, LeftOut

from ..store import contents, file_edits, turns
from ..store.checkpoints import Stored
from ..store.file_edits import Record
from .objects import Objects
from .states import UNKNOWN, State, blob_id, is_inside, parents_of


class Step(NamedTuple):
    order: tuple[int, int]
    before: State | None
    after: State | None
    since: int
    """When `before` was seen."""
    certain: bool = True
    """False where it may be the work of other turns, or of the user."""


class Steps:
    """`thorough` is for a rewind: it adds the uncertain steps, and edits of ignored files."""

    def __init__(
        self,
        objects: Objects,
        workspace: Path,
        wanted: range,
        source: DiffSource,
        *,
        thorough: bool,
    ) -> None:
        self.by_path: defaultdict[str, list[Step]] = defaultdict(list)
        self._left_out: dict[str, LeftOut] = {}
        self._objects, self._workspace = objects, workspace
        self._wanted, self._thorough = wanted, thorough
        self._ids: dict[int, str] = {}
        self._edits: defaultdict[int, list[Record]] = defaultdict(list)
        for record in file_edits.records(objects.db) if source != "checkpoints" else ():
            self._edits[record.turn].append(record)
        self._captured: dict[int, frozenset[str]] = {}
        if source != "edits":
            positions = list(turns.ids(objects.db))
            for old, new in itertools.pairwise(objects.checkpoints):
                self._add_interval(old, new, _turns_between(positions, old, new))
        for turn, records in self._edits.items():
            if turn in wanted and (thorough or turn not in self._captured):
                for record in records:
                    self._add_edit(record, self._captured.get(turn, frozenset()))
        for path, steps in list(self.by_path.items()):
            steps.sort(key=lambda step: step.order)
            if not is_inside(path):
                self.leave_out(path, "outsideWorkspace")
            elif steps[0].before == UNKNOWN or (steps[-1].after == UNKNOWN and not thorough):
                self.leave_out(path, "noContent")

    @property
    def left_out(self) -> list[LeftOut]:
        return [self._left_out[path] for path in sorted(self._left_out)]

    def leave_out(self, path: str, reason: Any) -> None:
        self.by_path.pop(path, None)
        if not self._left_out.keys() & parents_of(path):
            self._left_out.setdefault(path, LeftOut(path=path, reason=reason))

    def _add_interval(self, old: Stored, new: Stored, between: list[int]) -> None:
        ours = [turn for turn in between if turn in self._wanted]
        certain = ours == between and (new.at == "end" or not self._thorough)
        if not ours or not (certain or self._thorough):
            return
        changes = self._objects.changes(old, new)
        if certain:
            self._captured |= dict.fromkeys(ours, frozenset(changes))
        else:  # stored edits tell better whose a change is
            for record in (record for turn in between for record in self._edits.get(turn, ())):
                for path in filter(None, (record.file_path, record.original_path)):
                    changes.pop(relative_to(self._workspace, path) or "", None)
        self._left_out |= {entry.path: entry for entry in (*old.left_out, *new.left_out)}
        # What a checkpoint left out is missing from it without having been absent.
        ignored = [set(self._objects.ignored(side)) for side in (old, new)]
        left_out = [{entry.path for entry in side.left_out} for side in (old, new)]
        for path, change in changes.items():
            line, sides = {path, *parents_of(path)}, list(change)
            for side in (0, 1):
                if sides[side] is None and (line & ignored[side] or line & left_out[side]):
                    sides[side] = UNKNOWN
                    if line & ignored[side]:
                        self._left_out[path] = LeftOut(path=path, reason="ignored")
            before, after = sides
            self.by_path[path].append(Step((ours[0], 0), before, after, old.created_at, certain))

    def _add_edit(self, record: Record, captured: frozenset[str]) -> None:
        before = None if record.kind == "create" else self._state(record.before)
        after = None if record.kind == "delete" else self._state(record.after)
        sides = [(record.file_path, before, after)]
        if record.kind == "rename" and record.original_path:
            moved = after if before == UNKNOWN else before
            sides = [(record.original_path, moved, None), (record.file_path, None, after)]
            if moved == UNKNOWN:  # taking the new name away would leave the file with none
                sides[1] = (record.file_path, UNKNOWN, after)
        paths = [relative_to(self._workspace, given) for given, _, _ in sides]
        for path, (given, old, new) in zip(paths, sides, strict=True):
            if path is None or None in paths:
                self.leave_out(given, "outsideWorkspace")
            elif path not in captured:
                order = (record.turn, record.position)
                self.by_path[path].append(Step(order, old, new, record.at or 0))

    def _state(self, content: int | None) -> State:
        if content is None:
            return UNKNOWN
        if content not in self._ids:
            data = contents.read(self._objects.db, content)
            self._ids[content] = blob_id(data, self._objects.algorithm)
        return State(self._ids[content], content=content)


def local_path(given: str) -> Path:
    """A stored edit names its file by a path or a file URI."""
    return Path(url2pathname(urlsplit(given).path) if given.startswith("file:/") else given)


def relative_to(workspace: Path, given: str, base: Path | None = None) -> str | None:
    """None if the file lies outside. Links on the way are resolved, but not the file itself."""
    try:
        path = (base or workspace) / local_path(given)
        os.fsencode(path)
        relative = (Path(os.path.realpath(path.parent)) / path.name).relative_to(workspace)
    except ValueError:
        return None
    return relative.as_posix() if is_inside(relative.as_posix()) else None


def _turns_between(positions: list[int], old: Stored, new: Stored) -> list[int]:
    assert old.turn is not None and new.turn is not None
    first = bisect.bisect_left(positions, old.turn + (old.at == "end"))
    return positions[first : bisect.bisect_left(positions, new.turn + (new.at == "end"))]
