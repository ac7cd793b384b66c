"""What a session changed.

A diff covers the turn `turnId`, or the turns from `fromTurnId` through `toTurnId`, which default to
the first and the last. It comes from checkpoints where the turns have them, and from stored edits
otherwise; `source` picks one alone. `workspace` defaults to that of the last checkpoint, then to
the session's `cwd`, then to the folder that its edits share. Paths are relative to it. A turn with
a start checkpoint and no end is compared with the files as they are now.
"""

from typing import Literal, TypeAlias

import attrs

from ..table import Path, Read, SessionRef, omitted_if_none
from .checkpoints import LeftOut
from .file_edits import EditKind, FileEditContent

__all__ = ["Diff", "DiffFile", "DiffSource", "GetDiff", "ReadDiffFile"]

DiffSource: TypeAlias = Literal["both", "checkpoints", "edits"]


@attrs.frozen(kw_only=True)
class DiffFile:
    """A binary file has no line counts.

    `nonce` stands for the content that the file ends with. Give it and `uri` to `review/mark`, and
    `reviewed` is true until that content changes.
    """

    path: str
    uri: str
    kind: EditKind
    original_path: str | None = None
    added_lines: int | None = None
    removed_lines: int | None = None
    nonce: str
    reviewed: bool


@attrs.frozen(kw_only=True)
class Diff:
    """`patch` is for `git apply`, so its paths start at the top of the repository.

    `leftOut` names the files that cannot be shown, and `warnings` whatever else is missing.
    """

    workspace: str | None = None
    files: list[DiffFile]
    patch: str | None = None
    left_out: list[LeftOut]
    warnings: list[str] = attrs.Factory(list)


@attrs.frozen(kw_only=True)
class _Range:
    session: SessionRef
    turn_id: str | None = None
    from_turn_id: str | None = None
    to_turn_id: str | None = None
    workspace: Path | None = None
    source: DiffSource = "both"


@attrs.frozen(kw_only=True)
class GetDiff(_Range, Read[Diff]):
    """The files that some turns changed, and with `patch: true` a unified patch.

    `path` keeps one file, or those of one folder. It is absolute or relative to the workspace.
    """

    method = "diff/get"
    surface = "core"

    patch: bool = False
    path: str | None = omitted_if_none()


@attrs.frozen(kw_only=True)
class ReadDiffFile(_Range, Read[FileEditContent | None]):
    """One file of a diff, whole, before and after. Give `originalPath` too for a renamed one."""

    method = "diff/readFile"
    surface = "core"

    path: str
    original_path: str | None = None
