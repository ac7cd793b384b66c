"""Deciding what a dead host left unfinished. Nothing here writes."""

from contextlib import suppress

import attrs

from agent_sidecar_protocol import (
    Event,
    RestoreEntry,
    RestorePlan,
    SessionInfo,
    SidecarError,
    SkippedSession,
    SkipReason,
    UndeliveredChild,
)

from ..history import turn_state
from ..sessions import cataloguing, family, listing, ownership, subagents
from ..sessions.family import Member
from ..sessions.storage import Storage
from ..store import catalogue, events
from ..store.database import Database
from ..store.events import JOB_START, JOB_STOP
from ..store.failures import as_sidecar_errors
from ..store.summary import Summary

MAX_ATTEMPTS = 3

_INIT = "session_init"
_ENDED = ("completed", "exited_normally", "aborted", "failed")


@attrs.frozen
class RestoreOptions:
    background_jobs: bool = True
    force: bool = False


def plan(storage: Storage, session: str, options: RestoreOptions) -> RestorePlan:
    with storage.data_dir.reading(session):
        pass  # an unreadable child is skipped, but for the session itself it is an error
    members = cataloguing.query(storage, lambda db: family.members(db, [session], with_forks=False))
    return _plan(storage, members, options)


def interrupted(storage: Storage, cwd: str | None) -> list[SessionInfo]:
    def candidates(db: Database) -> list[list[Member]]:
        live = storage.data_dir.presence.live_tokens()
        orphaned = (entry for entry in catalogue.unfinished(db) if entry.summary.owner not in live)
        tops = {top.id: top for top in (family.top_of(db, entry).summary for entry in orphaned)}
        return [
            family.members(db, [top.id], with_forks=False)
            for top in sorted(tops.values(), key=lambda top: -top.updated_at)
            if cwd is None
            or (top.cwd and catalogue.cwd_keys(top.cwd)[1] == catalogue.cwd_keys(cwd)[1])
        ]

    families = cataloguing.query(storage, candidates)
    restorable = (
        found for found in families if _plan(storage, found, RestoreOptions(force=True)).restore
    )
    return listing.describe(storage, [found[0].entry for found in restorable if found[0].entry])


def why_skipped(
    db: Database, session: Summary, options: RestoreOptions, *, ancestor_killed: bool
) -> SkipReason | None:
    """None if the session's turn can be restored, whoever owns it."""
    if turn_state.is_killed(db):
        return "killed"
    if ancestor_killed:
        return "ancestor_killed"
    if reason := turn_state.why_finished(db):
        return reason
    if session.kind == "child":
        if (init := events.last(db, _INIT)) is None:
            return "no_init"
        if events.field(init, "isolated"):
            return "isolated"
        if not options.background_jobs:
            return "no_background_jobs"
    if not options.force and turn_state.attempts(db) >= MAX_ATTEMPTS:
        return "too_many_attempts"
    return None


def entry_for(db: Database, session: Summary, pending: list[Event]) -> RestoreEntry:
    is_child = session.kind == "child"
    init = events.last(db, _INIT) if is_child else None
    return RestoreEntry(
        session=session.id,
        parent=session.parent if is_child else None,
        last_sequence=events.last_sequence(db),
        pending_calls=[turn_state.as_pending(call) for call in pending],
        init=init and init.payload,
        job_id=job_id(session) if is_child else None,
    )


def has_killed_ancestor(storage: Storage, session: str) -> bool:
    for found in family.line_from(storage, session):
        if found.kind != "child" or found.parent is None:
            break
        if found.id != session and subagents.was_rewound(storage, found):
            return True
        with (
            suppress(SidecarError),
            as_sidecar_errors(),
            storage.data_dir.reading(found.parent) as (db, _),
        ):
            if turn_state.is_killed(db):
                return True
    return False


def job_id(child: Summary) -> str:
    return child.task_id or child.id


def _plan(storage: Storage, members: list[Member], options: RestoreOptions) -> RestorePlan:
    top = members[0]
    result = RestorePlan(restore=[], skipped=[], undelivered=[])
    doomed: set[str | None] = {top.parent} if has_killed_ancestor(storage, top.id) else set()
    awaited: dict[str | None, set[str]] = {}
    for member in sorted(members, key=_parents_first):
        if member.parent in doomed:
            doomed.add(member.id)
        verdict: RestoreEntry | SkipReason
        try:
            with as_sidecar_errors(), storage.data_dir.reading(member.id) as (db, session):
                reason = why_skipped(db, session, options, ancestor_killed=member.parent in doomed)
                verdict = reason or entry_for(db, session, turn_state.pending_calls(db))
                awaited[member.id] = _awaited_jobs(db)
        except SidecarError:
            result.skipped.append(SkippedSession(session=member.id, reason="unreadable"))
            continue
        if subagents.was_rewound(storage, session):
            verdict = "killed"
        if verdict == "killed":
            doomed.add(member.id)
        if ownership.is_taken(storage, session):
            verdict = "owned"
        if isinstance(verdict, RestoreEntry):
            result.restore.append(verdict)
            continue
        result.skipped.append(SkippedSession(session=member.id, reason=verdict))
        if (
            member.parent
            and verdict in _ENDED
            and job_id(session) in awaited.get(member.parent, ())
        ):
            result.undelivered.append(
                UndeliveredChild(
                    session=member.id, parent=member.parent, job_id=job_id(session), reason=verdict
                )
            )
    result.restore.sort(key=lambda entry: entry.session == top.id)
    return result


def _parents_first(member: Member) -> tuple[int, int, str]:
    return member.level, member.entry.summary.created_at if member.entry else 0, member.id


def _awaited_jobs(db: Database) -> set[str]:
    """Those that were started and have no later stop."""
    is_awaited: dict[str, bool] = {}
    for event in events.backward(db, (JOB_START, JOB_STOP), events.inherited_through(db)):
        if isinstance(job := events.field(event, "jobId"), str):
            is_awaited.setdefault(job, event.type == JOB_START)
    return {job for job, awaited in is_awaited.items() if awaited}
