"""Going back to a turn, and coming forward again. Each step can be undone."""

from typing import Literal, TypeAlias

import attrs

from ..table import Path, Read, SessionRef, Write, omitted_if_none
from .checkpoints import LeftOut, TurnEdge

__all__ = [
    "Conflict",
    "ConflictReason",
    "FileChange",
    "ListUndos",
    "RevertFile",
    "Rewind",
    "Rewound",
    "Undo",
    "UndoRewind",
]

ConflictReason: TypeAlias = Literal[
    "changedSince", "changedBetweenTurns", "otherSession", "noCheckpoint", "blocked"
]


@attrs.frozen(kw_only=True)
class FileChange:
    """What is done to a file. `path` is relative to the workspace.

    A folder is listed, with a slash at its end, only where no listed file explains its change.
    """

    path: str
    kind: Literal["create", "edit", "delete"]


@attrs.frozen(kw_only=True)
class Conflict:
    """A file that may hold work other than this session's.

    It changed after the last checkpoint or edit (`changedSince`) or between two turns
    (`changedBetweenTurns`); `session` changed it too (`otherSession`); or there is `noCheckpoint`
    to tell who changed it, as after a turn that was killed. A `blocked` file has something in its
    way that cannot be saved or is not the session's, and is left alone even with `force`.
    """

    path: str
    reason: ConflictReason
    session: str | None = None


@attrs.frozen(kw_only=True)
class Rewound:
    """`leftOut` names the files that are not put back, and `warnings` whatever else is not.

    `undoId` is null after a dry run. `turnId` is the turn that was chosen where none was named.
    `busy` says that the session is still at work, so that only `force` rewinds it.
    """

    changes: list[FileChange]
    conflicts: list[Conflict]
    left_out: list[LeftOut]
    removed_turns: list[str]
    workspace: str | None = None
    undo_id: str | None = None
    warnings: list[str] = attrs.Factory(list)
    turn_id: str | None = omitted_if_none()
    busy: bool | None = omitted_if_none()


@attrs.frozen(kw_only=True)
class Rewind(Write[Rewound]):
    """Takes files, conversation or both back to the end of a turn, or to its start.

    Only files that the later turns changed are touched, and their present bytes are saved first.
    With conflicts and no `force`, nothing changes: the error is `conflict`, and its `data` has the
    fields that `dryRun` gives as a result. A session that another live process runs is `busy`
    without `force`. Subagents that the removed turns started are not restored afterwards.

    Without `turnId` it takes back only the files of the last turn that changed any, and sent again
    those of the turn before. If none is left: `turnNotFound`. The conversation of a session that is
    [captured](capture.md) belongs to its agent, and always stays.

    `turnId` may be an event id. `workspace` defaults to that of the last checkpoint, then to the
    session's `cwd`, then to the folder that its edits share.
    """

    method = "session/rewind"
    surface = "core"

    session: SessionRef
    turn_id: str | None = None
    at: TurnEdge = "end"
    workspace: Path | None = None
    files: bool = True
    conversation: bool = True
    dry_run: bool = False
    force: bool = False
    work_done_token: int | str | None = None


@attrs.frozen(kw_only=True)
class RevertFile(Write[Rewound]):
    """Rewinds one file to what it was before `fromTurnId`, by default before the first turn."""

    method = "session/revertFile"
    surface = "core"

    session: SessionRef
    path: str
    from_turn_id: str | None = None
    workspace: Path | None = None
    dry_run: bool = False
    force: bool = False


@attrs.frozen(kw_only=True)
class UndoRewind(Write[Rewound]):
    """Brings back the files and turns as they were before a rewind, a revert or an undo.

    It saves the present state first, under the `undoId` that it returns, so work done since is
    never lost. Metadata, drafts, reviews and attachments stay as they are. Files that have
    changed since are listed as `conflicts`; only a `blocked` one stops it, unless `force` is set.

    Without `undoId` it undoes the last rewind that is not undone yet, and so steps forward. Any
    conflict then stops it.
    """

    method = "session/undoRewind"
    surface = "core"

    session: SessionRef
    undo_id: str | None = None
    dry_run: bool = False
    force: bool = False
    work_done_token: int | str | None = None


@attrs.frozen(kw_only=True)
class Undo:
    """A saved state. `at` is milliseconds since 1970."""

    undo_id: str
    at: int
    description: str


@attrs.frozen(kw_only=True)
class ListUndos(Read[list[Undo]]):
    """What `session/undoRewind` can bring back, the newest first."""

    method = "session/listUndos"
    surface = "core"

    session: SessionRef
