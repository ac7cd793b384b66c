"""Going on after a host died. The sidecar decides and records; it never runs a model or a tool.

None of these needs its session to be open, and none opens it.
"""

from typing import Literal, TypeAlias

import attrs

from ..table import Json, Read, SessionRef, Write
from .sessions import SessionInfo

__all__ = [
    "ClaimRestore",
    "ClaimTurn",
    "DeliverOutcome",
    "Delivered",
    "GetRestorePlan",
    "ListInterrupted",
    "PendingCall",
    "RestoreEntry",
    "RestorePlan",
    "SkipReason",
    "SkippedSession",
    "UndeliveredChild",
]

SkipReason: TypeAlias = Literal[
    "unreadable",
    "owned",
    "killed",
    "ancestor_killed",
    "empty",
    "reset",
    "exited_normally",
    "completed",
    "aborted",
    "failed",
    "no_init",
    "isolated",
    "no_background_jobs",
    "too_many_attempts",
]


@attrs.frozen(kw_only=True)
class PendingCall:
    """A tool call without a result. It may have taken effect, so never run it again unasked."""

    id: str
    name: str


@attrs.frozen(kw_only=True)
class RestoreEntry:
    """An unfinished turn. A child has its `session_init` payload and its first run's `jobId`."""

    session: str
    parent: str | None = None
    last_sequence: int
    pending_calls: list[PendingCall]
    init: Json = None
    job_id: str | None = None


@attrs.frozen(kw_only=True)
class SkippedSession:
    session: str
    reason: SkipReason


@attrs.frozen(kw_only=True)
class UndeliveredChild:
    """A child that has ended, for `reason`, while its parent still waits for it."""

    session: str
    parent: str
    job_id: str
    reason: SkipReason


@attrs.frozen(kw_only=True)
class RestorePlan:
    """The session and each child at any depth is under `restore` or under `skipped`.

    `restore` has parents before their children, and the session's own turn last.
    """

    restore: list[RestoreEntry]
    skipped: list[SkippedSession]
    undelivered: list[UndeliveredChild]


@attrs.frozen(kw_only=True)
class ListInterrupted(Read[list[SessionInfo]]):
    """The top-level sessions that have a turn to restore, their own or a child's, newest first.

    One that was restored three times in vain is listed too; claiming it takes `force`.
    """

    method = "restore/list"
    surface = "core"

    cwd: str | None = None


@attrs.frozen(kw_only=True)
class GetRestorePlan(Read[RestorePlan]):
    """What restoring a session would take. Changes nothing.

    `backgroundJobs: false` skips all children. `force` lifts the limit of three attempts.
    """

    method = "restore/plan"
    surface = "core"

    session: SessionRef
    background_jobs: bool = True
    force: bool = False


@attrs.frozen(kw_only=True)
class ClaimRestore(Write[RestorePlan]):
    """Owns a session, claims each turn of its plan as `restore/claimTurn` does, and returns it.

    Of hosts that claim at once, one wins and the others get `alreadyClaimed`. With nothing to
    restore or deliver it is `notRestorable`, with `data.reason`. The same `claimId` again gives the
    same answer.
    """

    method = "restore/claim"
    surface = "core"

    session: SessionRef
    claim_id: str
    background_jobs: bool = True
    force: bool = False


@attrs.frozen(kw_only=True)
class ClaimTurn(Write[RestoreEntry]):
    """Claims one entry of a plan, in one transaction.

    It takes ownership, gives each pending call a result with status `interrupted`, and appends
    `turn_restored`. It fails with `alreadyClaimed`, with `stalePlan` if `lastSequence` is no longer
    the last, or with `notRestorable`. The same `claimId` again gives the same answer.
    """

    method = "restore/claimTurn"
    surface = "core"

    session: SessionRef
    claim_id: str
    last_sequence: int
    force: bool = False


@attrs.frozen(kw_only=True)
class Delivered:
    """`sequence` is that of the `specialist_stop` event in the parent."""

    parent: str
    job_id: str
    sequence: int


@attrs.frozen(kw_only=True)
class DeliverOutcome(Write[Delivered]):
    """Tells a child's parent how its run ended, as one `specialist_stop` event.

    Its status is `error` if the run was aborted, exited with another code than 0 or had an `error`,
    and otherwise `ok`. `output` is its structured result, which is passed on after a failure too.
    Delivering the same run again adds nothing.
    """

    method = "restore/deliver"
    surface = "core"

    session: SessionRef
    aborted: bool = False
    exit_code: int = 0
    error: str | None = None
    summary: str | None = None
    output: Json = None
