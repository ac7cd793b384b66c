"""What a run of turns did to each path, as a list of steps from checkpoints and stored edits.

Two neighbouring checkpoints make a step of each path that differs, if a turn lies between them.
What differs between one turn's end and the next one's start is the user's, and makes none. A last
turn that has a start and no end is compared with the workspace as it is now.
"""

import bisect
import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from agent_sidecar_protocol import ConflictReason, LeftOut

from ..store.checkpoints import Stored
from ..support import clock
from . import notes, pictures
from .disk import Disk
from .edits import Edit
from .objects import Change, Objects
from .pictures import NOW, Picture
from .states import FOLDER, UNKNOWN, State, have_other_bits, is_folder, is_inside, parents_of, same

_MOST_ENTRIES_FOR_A_DIFF = 10_000


class Step(NamedTuple):
    turn: int
    before: State | None
    after: State | None
    since: int
    """When `before` was seen."""
    until: int
    """When `after` was seen."""
    doubt: ConflictReason | None = None
    """Set where it may be the work of other turns, or of the user."""
    is_explained: bool = True
    """Whether stored edits account for all of it."""


class Steps:
    """The file changes of each turn, from checkpoints or edits.

    `edits_of` gives a turn's stored edits in order. `thorough` is for a rewind, which also takes
    the doubtful steps and those of ignored files. `restored_at` has the times at which a turn was
    taken up again after a kill.
    """

    def __init__(
        self,
        objects: Objects,
        workspace: Path,
        turns: Sequence[int],
        wanted: range,
        edits_of: Callable[[int], list[Edit]],
        *,
        use_checkpoints: bool,
        thorough: bool,
        restored_at: Sequence[int],
    ) -> None:
        self.by_path: defaultdict[str, list[Step]] = defaultdict(list)
        self.folder_bits: dict[str, int] = {}
        """The earliest known permissions of the folders above the changed paths."""
        self.covered: dict[int, tuple[Picture, Picture, dict[str, Change]]] = {}
        """For each turn between two checkpoints: those two, and what they differ in."""
        self.without_start: set[int] = set()
        """Those of them whose starting point is known only from their stored edits."""
        self.lost: set[int] = set()
        """The turns beside a checkpoint that its repository no longer has."""
        self.open_turn: int | None = None
        """The turn that was compared with the workspace as it is now."""
        self.unseen: set[str] = set()
        """Ignored paths that appeared, and ignored folders whose content changed."""
        self._left_out: dict[str, LeftOut] = {}
        self._vanished: dict[str, str] = {}
        self._objects, self._workspace, self._edits_of = objects, workspace, edits_of
        self._wanted, self._thorough, self._restored_at = wanted, thorough, restored_at
        self._notes_of = cache(lambda commit: notes.read(objects.read_object(commit)))
        for old, new, between in self._intervals(turns) if use_checkpoints else ():
            self._add_interval(old, new, between)
        for turn in (turn for turn in turns if turn in wanted):
            for edit in edits_of(turn):
                self._add_edit(turn, edit)
        for path, steps in list(self.by_path.items()):
            steps.sort(key=lambda step: step.turn)
            if not is_inside(path):
                self.leave_out(path, "outsideWorkspace")
            elif steps[0].before == UNKNOWN or (steps[-1].after == UNKNOWN and not thorough):
                self.leave_out(path, "noContent")
        for path in list(self._moved_into_view()):
            self.leave_out(path, "ignored")
        self.unseen.update(self._changed_ignored_folders() - self._left_out.keys())

    @property
    def left_out(self) -> list[LeftOut]:
        return [self._left_out[path] for path in sorted(self._left_out)]

    def leave_out(self, path: str, reason: Any) -> None:
        self.by_path.pop(path, None)
        if not self._left_out.keys() & parents_of(path):
            self._left_out.setdefault(path, LeftOut(path=path, reason=reason))

    def bits_before(self, step: Step, path: str) -> int | None:
        """A file's permissions at the last checkpoint before a step, if there is one."""
        objects = self._objects
        earlier = [
            row.commit
            for row in objects.checkpoints
            if row.commit in objects.existing and not _place([step.turn], row)
        ]
        return self._notes_of(earlier[-1]).file_bits(path) if earlier else None

    def _intervals(self, turns: Sequence[int]) -> Iterator[tuple[Picture, Picture, list[int]]]:
        """The pairs of pictures that tell of wanted turns, each with all the turns between them."""
        objects, thorough = self._objects, self._thorough
        picture = lru_cache(1)(
            lambda n: Picture(objects, objects.checkpoints[n], with_ignored=thorough)
        )
        rows: list[Stored | None] = [*objects.checkpoints]
        if (
            objects.checkpoints
            and objects.checkpoints[-1].at == "start"
            and self._workspace.is_dir()
        ):
            rows.append(None)
        for number, (old, new) in enumerate(itertools.pairwise(rows)):
            assert old is not None
            between = list(turns[_place(turns, old) : _place(turns, new) if new else None])
            ours = [turn for turn in between if turn in self._wanted]
            if not ours or not (thorough or ours == between):
                continue
            if not all(row.commit in objects.existing for row in (old, new) if row):
                self.lost.update(ours)
            elif new:
                yield picture(number), picture(number + 1), between
            else:
                self.open_turn = old.turn
                now = Picture.of_present(objects, self._workspace, old, with_ignored=thorough)
                yield picture(number), now, between

    def _add_interval(self, old: Picture, new: Picture, between: list[int]) -> None:
        ours = [turn for turn in between if turn in self._wanted]
        changes = pictures.changes(self._objects, old, new)
        self.covered |= dict.fromkeys(ours, (old, new, changes))
        self._left_out |= {one.path: one for one in (*old.row.left_out, *new.row.left_out)}
        was_cut_short = old.row.at == "start" and old.row.turn != new.row.turn
        # The user may have worked between a kill and its restore.
        was_paused = old.row.is_private and any(
            old.row.created_at < at < new.row.created_at for at in self._restored_at
        )
        is_closed = new.row.at == "end" and not was_cut_short and not was_paused
        is_certain = ours == between and (is_closed or not self._thorough)
        has_start = is_certain or (ours == between and old.row.at == "start")
        if not has_start:
            self.without_start.update(ours)
        our_edits = self._by_path(ours)
        kept_edits = self._by_path([turn for turn in between if turn not in self._wanted])
        for path, (before, after) in list(changes.items()):
            if UNKNOWN in (before, after) and not self._note_unseen(path, before, after, old, new):
                del changes[path]
                continue
            edits = our_edits.get(path, [])
            if path in kept_edits:  # the kept turns' part in it stays
                before = kept_edits[path][-1].after
                if same(before, after) and not edits:
                    continue
            if not has_start and edits and edits[0].before != UNKNOWN:
                before = before if same(before, edits[0].before) else edits[0].before
            is_explained = self._thorough and _explain(edits, before, after)
            doubt: ConflictReason | None = None
            if not (is_certain or is_explained):
                doubt = "changedSince" if edits and new.row.turn == NOW else "noCheckpoint"
            times = old.row.created_at, new.row.created_at
            self.by_path[path].append(Step(ours[0], before, after, *times, doubt, is_explained))
            for folder in parents_of(path):
                if (bits := old.notes.bits_at(folder, FOLDER)) is not None:
                    self.folder_bits.setdefault(folder, bits)

    def _note_unseen(
        self, path: str, before: State | None, after: State | None, old: Picture, new: Picture
    ) -> bool:
        """Report a change of which one side or both were not captured. Returns if it is a step."""
        stamp = old.notes.stamps.get(path)
        was_file = stamp is not None and not notes.is_of_folder(stamp)
        if is_folder(before) or (is_folder(after) and not was_file):
            return False  # what is in it is reported file by file
        if not (old.is_ignored(path) or new.is_ignored(path)):
            if path in old.notes.withheld or path in new.notes.withheld:
                self._left_out[path] = LeftOut(path=path, reason="noContent")
            return True
        if after == UNKNOWN and (before is None or (before == UNKNOWN and not was_file)):
            self.unseen.add(path)
            return False
        was_erased = before == UNKNOWN and path in old.notes.withheld
        self._left_out[path] = LeftOut(path=path, reason="noContent" if was_erased else "ignored")
        if stamp and before == UNKNOWN and after is None:
            self._vanished[path] = stamp
        # Stored edits may know a file that neither checkpoint does.
        return any(side not in (None, UNKNOWN) for side in (before, after))

    def _add_edit(self, turn: int, edit: Edit) -> None:
        if edit.path is None:
            return self.leave_out(edit.given, "outsideWorkspace")
        if turn in self.covered:
            old, new, changes = self.covered[turn]
            if edit.path in changes:
                return None
            is_hidden = UNKNOWN in (old.state(edit.path, None), new.state(edit.path, None))
            if is_hidden and not self._thorough:
                return self.leave_out(edit.path, "ignored")
            is_within = old.row.created_at <= edit.at <= new.row.created_at
            if is_within and not is_hidden and turn not in self.without_start:
                return None  # the checkpoints show that it came to nothing
            self.unseen.discard(edit.path)
        self.by_path[edit.path].append(Step(turn, edit.before, edit.after, edit.at, edit.at))
        return None

    def _by_path(self, turns: list[int]) -> dict[str | None, list[Edit]]:
        found = defaultdict(list)
        for edit in (edit for turn in turns for edit in self._edits_of(turn)):
            found[edit.path].append(edit)
        return found

    def _changed_ignored_folders(self) -> set[str]:
        """Checkpoints do not look into these, so the times of what is in them now must tell."""
        if not self.covered:
            return set()
        first, last = self.covered[min(self.covered)][0], self.covered[max(self.covered)][1]
        since, until = first.row.created_at, clock.now() if self._thorough else last.row.created_at
        most = None if self._thorough else _MOST_ENTRIES_FOR_A_DIFF
        stamps = first.notes.stamps.items()
        folders = {path for path, stamp in stamps if notes.is_of_folder(stamp) and is_inside(path)}
        disk = Disk(self._workspace)
        return {
            folder
            for folder in folders - self.unseen
            if any(since <= at <= until for at in itertools.islice(disk.change_times(folder), most))
        }

    def _moved_into_view(self) -> Iterator[str]:
        """New files that seem to be ignored ones that vanished: they have the name or the stamp."""
        if not self._vanished:
            return
        names = {path.rpartition("/")[2] for path in self._vanished}
        stamps = set(self._vanished.values())
        made = {path for path, steps in self.by_path.items() if steps[0].before is None}
        moved = {path for path in made if path.rpartition("/")[2] in names}
        for path in made:
            with suppress(OSError):
                if notes.stamp(os.lstat(self._workspace / path)) in stamps:
                    moved.add(path)
        yield from sorted(path for path in made if not moved.isdisjoint([path, *parents_of(path)]))


def _place(turns: Sequence[int], checkpoint: Stored) -> int:
    """How many of the turns lie before a checkpoint."""
    assert checkpoint.turn is not None
    return bisect.bisect_left(turns, checkpoint.turn + (checkpoint.at == "end"))


def _explain(edits: list[Edit], before: State | None, after: State | None) -> bool:
    """Whether the edits lead from one state to the other, with nothing else between."""
    ends = [before, *(edit.after for edit in edits)]
    starts = [*(edit.before for edit in edits), after]
    return bool(edits) and all(map(same, ends, starts)) and not have_other_bits(before, after)
