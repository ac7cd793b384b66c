"""What a checkpoint shows of each path, and what differs between two of them."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import attrs

from agent_sidecar_protocol import SidecarError

from ..store.checkpoints import Stored
from ..support import clock, git
from . import notes
from .capture import preview
from .objects import Change, Objects
from .repository import Repository, find
from .states import (
    FOLDER,
    UNKNOWN,
    State,
    folder_state,
    have_other_bits,
    is_folder,
    parents_of,
    same,
)

NOW = 2**62
"""The turn of the picture that shows the workspace as it is now."""


class Picture:
    """One checkpoint. Without `with_ignored`, the ignored files that it kept are not shown."""

    def __init__(self, objects: Objects, row: Stored, *, with_ignored: bool) -> None:
        self.row = row
        self.notes = notes.read(objects.read_object(row.commit))
        self.ignored = set(self.notes.ignored)
        self._objects, self._with_ignored = objects, with_ignored
        self._empty, self._withheld = set(self.notes.empty), set(self.notes.withheld)
        self._unseen = self.ignored | {entry.path for entry in row.left_out}

    @classmethod
    def of_present(
        cls, objects: Objects, workspace: Path, like: Stored, *, with_ignored: bool
    ) -> "Picture":
        """The workspace as it is now, taken in the manner of a checkpoint but kept nowhere."""

        def take(repository: Repository, folder: str) -> Picture:
            if like.is_private or repository.object_format != objects.algorithm:
                repository = repository.private(objects.algorithm)
            captured = preview(
                repository,
                objects.scratch / folder,
                objects.git_dir / "objects",
                keep_ignored=like.is_private and with_ignored,
                from_index=repository.git_dir / "objects" in objects.stores,
            )
            objects.existing.update(filter(None, [captured.commit, captured.extra_commit]))
            row = attrs.evolve(
                like,
                turn=NOW,
                at="start",
                prefix=repository.prefix,
                created_at=clock.now(),
                commit=captured.commit,
                extra_commit=captured.extra_commit,
                left_out=captured.left_out,
            )
            return cls(objects, row, with_ignored=with_ignored)

        try:
            return take(find(objects.data_dir, str(workspace)), "present")
        except SidecarError:  # the turn may have wrecked the user's repository
            return take(Repository(objects.data_dir, workspace), "plain")

    @cached_property
    def extras(self) -> dict[str, State]:
        row = self.row
        is_shown = self._with_ignored or not row.is_private
        if not (is_shown and row.extra_commit and row.extra_commit in self._objects.existing):
            return {}
        return dict(self._listed(row.extra_commit, ""))

    def everything(self) -> dict[str, State]:
        """What the main tree holds, folders included."""
        return dict(self._listed(self.row.commit, self.row.prefix))

    def is_ignored(self, path: str) -> bool:
        return not self.ignored.isdisjoint([path, *parents_of(path)])

    def state(self, path: str, in_tree: State | None) -> State | None:
        """`in_tree` is what the main tree has there. What was not seen was not thereby absent."""
        if (kept := self.extras.get(path)) and not is_folder(kept):
            in_tree = kept
        elif path in self._withheld:
            return UNKNOWN
        elif path in self._empty:
            in_tree = folder_state(None)
        if in_tree is None:
            return None if self._unseen.isdisjoint([path, *parents_of(path)]) else UNKNOWN
        return in_tree._replace(bits=self.notes.bits_at(path, in_tree.mode or 0))

    def _listed(self, commit: str, prefix: str) -> Iterator[tuple[str, State]]:
        for row in git.fields(self._objects.git("ls-tree", "-r", "-t", "-z", commit)):
            about, _, path = row.partition("\t")
            mode, _, blob = about.split()
            if path.startswith(prefix) and (state := _state(blob, mode)):
                yield path.removeprefix(prefix), state


def changes(objects: Objects, old: Picture, new: Picture) -> dict[str, Change]:
    """Each path that differs, in content, kind or permissions, and each unseen one that changed."""
    earlier, later = old.notes, new.notes
    before, after = (
        _differing(objects, old.row, new.row) if old.row.prefix == new.row.prefix else ({}, {})
    )
    outside_tree = {*earlier.empty} ^ {*later.empty}
    untold = outside_tree.copy() if bool(earlier.usual_bits) != bool(later.usual_bits) else set()
    outside_tree |= {path for path, _ in earlier.stamps.items() ^ later.stamps.items()}
    if old.row.extra_commit or new.row.extra_commit:
        differing = old.extras.items() ^ new.extras.items()
        outside_tree |= {path for path, state in differing if not is_folder(state)}
    paths = {*before, *after, *outside_tree}
    other_bits = {path for path, _ in earlier.bits.items() ^ later.bits.items()}
    # The two trees' difference is quick to get, but says nothing of what is alike in both.
    if (
        old.row.prefix != new.row.prefix
        or (earlier.usual_bits, earlier.withheld) != (later.usual_bits, later.withheld)
        or not other_bits <= paths
    ):
        before, after = old.everything(), new.everything()
        paths |= {*before, *after, *other_bits}
    found = {}
    for path in paths - untold:  # a checkpoint of the first form did not look for empty folders
        sides = old.state(path, before.get(path)), new.state(path, after.get(path))
        if UNKNOWN in sides and path in earlier.stamps and path in later.stamps:
            differs = earlier.stamps[path] != later.stamps[path]
        else:
            differs = sides[0] != sides[1] and (not same(*sides) or have_other_bits(*sides))
        if differs:
            found[path] = sides
    return found


def _differing(
    objects: Objects, old: Stored, new: Stored
) -> tuple[dict[str, State], dict[str, State]]:
    rows = git.fields(
        objects.git("diff-tree", "-r", "-t", "-z", "--no-renames", old.commit, new.commit)
    )
    sides: tuple[dict[str, State], dict[str, State]] = {}, {}
    for row, path in zip(rows[::2], rows[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _ = row.removeprefix(":").split()
        for side, state in zip(
            sides, (_state(old_id, old_mode), _state(new_id, new_mode)), strict=True
        ):
            if state and path.startswith(new.prefix):
                side[path.removeprefix(new.prefix)] = state
    return sides


def _state(blob: str, octal_mode: str) -> State | None:
    mode = int(octal_mode, 8)
    return folder_state(None) if mode == FOLDER else State(blob, mode) if mode else None
