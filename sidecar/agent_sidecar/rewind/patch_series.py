"""Showing a file's changes edit by edit, where patches are all that is known of them."""

import itertools
import json
from collections import defaultdict
from typing import NamedTuple

from agent_sidecar_protocol import EditKind

from ..workspace import hunks
from ..workspace.edits import Edit
from ..workspace.hunks import Patch
from ..workspace.objects import Objects
from ..workspace.states import UNKNOWN, same
from ..workspace.steps import Steps


class Series(NamedTuple):
    """One file's edits, each as a patch."""

    kind: EditKind
    original_path: str | None
    patches: list[Patch]
    is_whole: bool
    """False if an edit of the file is known neither as a patch nor by its contents."""

    def count(self, sign: str) -> int:
        return sum(patch.count(sign) for patch in self.patches)

    def unified(self, path: str, prefix: str = "") -> str:
        old, new = (_quoted(f"{side}/{prefix}{path}") for side in "ab")
        shown = []
        for number, patch in enumerate(self.patches):
            source = "/dev/null" if self.kind == "create" and not number else old
            mode = "new file mode 100644\n" * (source != old)
            shown.append(
                f"diff --git {old} {new}\n{mode}--- {source}\n+++ {new}\n{patch.unified()}"
            )
        return "".join(shown)


def of_unknown_files(edits: list[Edit], steps: Steps, objects: Objects) -> dict[str, Series]:
    """The series of each file that has a patch, and no two contents that sum up its edits."""
    by_path = defaultdict(list)
    for edit in edits:
        by_path[edit.path].append(edit)
    unknown = {one.path for one in steps.left_out if one.reason == "noContent"}
    for path, run in steps.by_path.items():
        # Contents that were worked out from today's file may hold what the user has changed since.
        is_broken = not all(same(one.after, then.before) for one, then in itertools.pairwise(run))
        if is_broken and not any(step.turn in steps.covered for step in run):
            unknown.add(path)
    return {
        path: _series(by_path[path], objects)
        for path in sorted(unknown)
        if any(edit.patch for edit in by_path[path])
    }


def _series(edits: list[Edit], objects: Objects) -> Series:
    patches = [_patch_of(edit, objects) for edit in edits]
    moved = edits[0].renamed_from
    kind: EditKind = "create" if edits[0].before is None else "edit"
    kind = "rename" if moved else "delete" if edits[-1].after is None else kind
    known = [Patch.parse(patch) for patch in patches if patch]
    return Series(kind, moved.path if moved else None, known, None not in patches)


def _patch_of(edit: Edit, objects: Objects) -> str | None:
    if edit.patch or UNKNOWN in (edit.before, edit.after):
        return edit.patch
    sides = (objects.read(side) if side else b"" for side in (edit.before, edit.after))
    return hunks.between(*(side.decode(errors="replace") for side in sides))


def _quoted(path: str) -> str:
    """As git writes a path that has a quote or a control character."""
    quoted = json.dumps(path, ensure_ascii=False)
    return path if quoted[1:-1] == path else quoted
