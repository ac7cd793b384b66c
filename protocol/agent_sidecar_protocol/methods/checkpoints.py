"""Capturing the workspace with git. [Checkpoints](checkpoints.md) explains what is captured."""

from typing import Literal, TypeAlias

import attrs

from ..table import Path, Read, SessionRef, Write

__all__ = ["Checkpoint", "CreateCheckpoint", "LeftOut", "ListCheckpoints", "TurnEdge"]

TurnEdge: TypeAlias = Literal["start", "end"]


@attrs.frozen(kw_only=True)
class LeftOut:
    """A path that is not captured, shown or put back. A folder stands for all that is in it."""

    path: str
    reason: Literal[
        "nestedRepository", "tooLarge", "unreadable", "ignored", "outsideWorkspace", "noContent"
    ]


@attrs.frozen(kw_only=True)
class Checkpoint:
    """`leftOut` is relative to `workspace`, and does not list ignored files.

    `warnings` come from `checkpoint/create`, where the ref lacks files that only the private store
    may hold.
    """

    ref: str
    commit: str
    turn_id: str
    at: TurnEdge
    workspace: str
    left_out: list[LeftOut]
    warnings: list[str] = attrs.Factory(list)


@attrs.frozen(kw_only=True)
class CreateCheckpoint(Write[Checkpoint]):
    """Captures a folder as a turn left it, or with `at: "start"` as the turn found it.

    Untracked files are included and ignored ones are not. The ref is
    `refs/agents/<session>/checkpoints/turn/N`, and at the end it is also recorded on the turn,
    which is appended if missing. Nothing else of the user's repository is changed or run.

    With `store: "private"` the commit and its ref are kept in the data directory, and the user's
    repository gains nothing. Small ignored files, such as `.env`, are then kept too.
    """

    method = "checkpoint/create"
    surface = "core"

    session: SessionRef
    turn_id: str
    workspace: Path
    at: TurnEdge = "end"
    store: Literal["repository", "private"] = "repository"
    work_done_token: int | str | None = None


@attrs.frozen(kw_only=True)
class ListCheckpoints(Read[list[Checkpoint]]):
    """The checkpoints of the session's turns, in turn order."""

    method = "checkpoint/list"
    surface = "core"

    session: SessionRef
