"""Claiming unfinished turns, and telling a parent how its child ended."""

from itertools import islice
from typing import TypeVar

import attrs

from agent_sidecar_protocol import (
    Delivered,
    DeliverOutcome,
    ErrorKind,
    JobPayload,
    RestoredPayload,
    RestoreEntry,
    RestorePlan,
    SidecarError,
    SkippedSession,
    SkipReason,
)

from ..history import turn_state
from ..sessions import family, ownership, subagents
from ..sessions.storage import Storage
from ..store import appending, children, events, summary
from ..store.failures import as_sidecar_errors
from . import restore_plan
from .restore_plan import RestoreOptions

T = TypeVar("T")


def claim(storage: Storage, session: str, claim_id: str, options: RestoreOptions) -> RestorePlan:
    """Owning the session decides a race. Each turn is then judged again as it is claimed."""
    if answer := _repeated(storage, session, claim_id, RestorePlan):
        return answer
    plan = restore_plan.plan(storage, session, options)
    reason = next((skip.reason for skip in plan.skipped if skip.session == session), None)
    if reason == "owned":
        raise ownership.already_claimed(session)
    with storage.sessions.writing(session) as db:
        # First, since a rival who won just now may be why the plan is empty.
        ownership.take(storage, db, session)
        if reason and not plan.restore and not plan.undelivered:
            raise _not_restorable(session, reason)
    claimed = attrs.evolve(plan, restore=[])
    for entry in plan.restore:
        try:
            with as_sidecar_errors():
                claimed.restore.append(claim_turn(storage, entry.session, claim_id, None, options))
        except SidecarError as error:
            if (skipped := _skip_reason(error)) is None:
                # The host gets no plan, so it must not be left holding a part of one.
                for taken in {session, *(entry.session for entry in claimed.restore)}:
                    ownership.release(storage, taken)
                raise
            claimed.skipped.append(SkippedSession(session=entry.session, reason=skipped))
    storage.claims[session] = (claim_id, claimed)
    return claimed


def claim_turn(
    storage: Storage,
    session: str,
    claim_id: str,
    last_sequence: int | None,
    options: RestoreOptions,
) -> RestoreEntry:
    if answer := _repeated(storage, session, claim_id, RestoreEntry):
        return answer
    ancestor_killed = restore_plan.has_killed_ancestor(storage, session)
    is_rewound = any(
        subagents.was_rewound(storage, one) for one in islice(family.line_from(storage, session), 1)
    )
    with storage.sessions.writing(session) as db:
        found = attrs.evolve(summary.read(db), id=session)
        if ownership.is_taken(storage, found):
            raise ownership.already_claimed(session)
        if last_sequence not in (None, events.last_sequence(db)):
            raise SidecarError(ErrorKind.STALE_PLAN, f"session {session!r} has changed: plan again")
        if is_rewound:
            raise _not_restorable(session, "killed")
        if reason := restore_plan.why_skipped(db, found, options, ancestor_killed=ancestor_killed):
            raise _not_restorable(session, reason)
        pending = turn_state.pending_calls(db)
        entry = restore_plan.entry_for(db, found, pending)
        ownership.take(storage, db, session)
        for call in pending:
            result = turn_state.interrupted_result(
                turn_state.call_id(call), turn_state.tool_name(call)
            )
            appending.add(db, events.TOOL_RESULT, result, turn_id=call.turn_id)
        attempt = turn_state.attempts(db) + 1
        appending.add(db, turn_state.RESTORED, RestoredPayload(claimId=claim_id, attempt=attempt))
    storage.claims[session] = (claim_id, entry)
    return entry


def deliver(storage: Storage, outcome: DeliverOutcome) -> Delivered:
    with storage.data_dir.reading(outcome.session) as (db, child):
        # A run begins with a prompt or a restore.
        prompt = events.last_message_by(db, "user")
        run = max(prompt, events.last_of(db, turn_state.RESTORED))
    if child.kind != "child" or child.parent is None:
        raise SidecarError(ErrorKind.CONFLICT, f"session {child.id!r} is no child")
    job = restore_plan.job_id(child)
    failed = outcome.aborted or outcome.exit_code != 0 or outcome.error is not None
    stop = JobPayload(jobId=job, status="error" if failed else "ok")
    if outcome.error:
        stop["error"] = outcome.error
    if outcome.summary:
        stop["summary"] = outcome.summary
    if outcome.output is not None:
        stop["output"] = outcome.output
    with storage.sessions.writing(child.parent) as db:
        if children.rewound(db).get(child.id, -1) >= prompt:
            message = f"the turn that gave session {child.id!r} its task has been rewound"
            raise SidecarError(ErrorKind.CONFLICT, message)
        # A further task that was given without `resumeThread` leaves the first call's id behind.
        stops = (
            one for one in events.every(db, events.JOB_STOP) if events.field(one, "jobId") == job
        )
        answered = (events.field(one, "toolCallId") for one in stops)
        if child.tool_call_id and child.tool_call_id not in answered:
            stop["toolCallId"] = child.tool_call_id
        run_id = f"delivered:{child.id}:{child.created_at}:{run}"
        sequence = appending.add(db, events.JOB_STOP, stop, id=run_id)
    return Delivered(parent=child.parent, job_id=job, sequence=sequence)


def _repeated(storage: Storage, session: str, claim_id: str, kind: type[T]) -> T | None:
    known_id, answer = storage.claims.get(session, (None, None))
    return answer if known_id == claim_id and isinstance(answer, kind) else None


def _skip_reason(error: SidecarError) -> SkipReason | None:
    if error.kind is ErrorKind.ALREADY_CLAIMED:
        return "owned"
    if error.kind in (ErrorKind.CORRUPT, ErrorKind.SESSION_NOT_FOUND):
        return "unreadable"
    reason: SkipReason | None = error.details.get("reason")
    return reason


def _not_restorable(session: str, reason: SkipReason) -> SidecarError:
    message = f"session {session!r} has nothing to restore: {reason}"
    return SidecarError(ErrorKind.NOT_RESTORABLE, message, reason=reason)
