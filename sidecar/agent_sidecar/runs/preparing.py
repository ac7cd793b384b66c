"""Preparing a run: a new session, a resumed one or a fork, open and owned, with its digest."""

from collections.abc import Callable
from typing import NamedTuple

import attrs

from agent_sidecar_protocol import ErrorKind, PreparedRun, PrepareRun, ResumeContext, SidecarError
from agent_sidecar_protocol.converter import converter
from agent_sidecar_protocol.framing import well_formed
from agent_sidecar_protocol.table import SessionRef, camel_case

from ..history import digest
from ..sessions import cataloguing, copies, family, listing, opening, ownership
from ..sessions.data_dir import already_exists
from ..sessions.storage import Storage
from ..store import catalogue, checkpoints, children, file_edits, summary
from ..store.database import Database
from ..store.summary import Summary
from ..support.task import Task


class Ids(NamedTuple):
    """The sessions that a request names, trimmed."""

    new_session: str | None
    resume: str | None
    fork: str | None
    calling_session: str | None
    fork_thread: str | None
    resume_thread: str | None


def ids_in(request: PrepareRun) -> Ids:
    def clean(field: str) -> str | None:
        if not (given := (getattr(request, field) or "").strip()):
            return None
        try:
            session: str = converter.structure(given, SessionRef)
        except ValueError as error:
            message = f"params.{camel_case(field)}: {error}"
            raise SidecarError(ErrorKind.INVALID_PARAMS, message) from None
        return session

    ids = Ids(*map(clean, Ids._fields))
    resumes = bool(ids.resume or request.resume_latest)
    if resumes + bool(ids.fork) + bool(ids.calling_session) > 1 or (resumes and ids.new_session):
        raise SidecarError(
            ErrorKind.CONFLICTING_OPTIONS,
            "give only one of fork, callingSession and resume or resumeLatest;"
            " a resumed session keeps its id, and a child takes forkThread or resumeThread",
        )
    threads = bool(ids.fork_thread) + bool(ids.resume_thread)
    if threads > bool(ids.calling_session) or (ids.resume_thread and ids.new_session):
        raise SidecarError(
            ErrorKind.CONFLICTING_OPTIONS,
            "give callingSession with one of forkThread and resumeThread;"
            " a resumed thread keeps its id",
        )
    if request.through_turn_id is not None and not (ids.fork or ids.fork_thread):
        raise SidecarError(ErrorKind.CONFLICTING_OPTIONS, "throughTurnId goes with fork")
    return ids


def latest(storage: Storage, request: PrepareRun) -> str:
    cwd = None if request.any_cwd else request.cwd
    if entry := cataloguing.query(storage, lambda db: catalogue.latest_resumable(db, cwd)):
        return entry.summary.id
    where = "" if cwd is None else f" in {cwd}"
    raise SidecarError(ErrorKind.NOTHING_TO_RESUME, f"there is no session to resume{where}")


def resume(storage: Storage, session: str, prompt: str) -> PreparedRun:
    with storage.sessions.borrowed(session):
        opening.take_up(storage, session)
        with storage.sessions.transaction(session, write=True) as db:
            if summary.read(db).kind == "child":
                message = f"session {session!r} is a child: restore its parent, or use resumeThread"
                raise SidecarError(ErrorKind.NOT_RESUMABLE, message)
            ownership.take(storage, db, session)
            context = digest.of_session(db, session, prompt)
        return _opened(storage, session, context, created=False)


def resume_thread(storage: Storage, session: str, ids: Ids, request: PrepareRun) -> PreparedRun:
    with storage.sessions.borrowed(session):
        opening.take_up(storage, session)
        with storage.sessions.transaction(session, write=True) as db:
            found = summary.read(db)
            if found.kind != "child" or found.parent != ids.calling_session:
                message = f"session {session!r} is no child of {ids.calling_session!r}"
                raise SidecarError(ErrorKind.NOT_RESUMABLE, message)
            ownership.take(storage, db, session)
            summary.update(db, agent=request.agent, task_id=request.task_id)
            # The earlier call has had its answer, so it is forgotten even if no other is named.
            summary.write(db, attrs.evolve(summary.read(db), tool_call_id=request.tool_call_id))
            context = digest.of_session(db, session, request.prompt)
        return _opened(storage, session, context, created=False)


def start(storage: Storage, task: Task, session: str, ids: Ids, request: PrepareRun) -> PreparedRun:
    calling = ids.calling_session
    wanted = Summary(
        id=session,
        host=storage.host_name,
        owner=storage.data_dir.presence.token,
        title=request.title,
        cwd=request.cwd,
        model=request.model,
        provider=request.provider,
        tag=request.tag,
        agent=calling and request.agent,
        task_id=calling and request.task_id,
        tool_call_id=calling and request.tool_call_id,
    )
    context = ResumeContext(text=well_formed(request.prompt), lines=[], selected=[])

    def create(described: Summary) -> None:
        if not (source := ids.fork or ids.fork_thread):
            return _create(storage, described)

        def on_cut(db: Database) -> None:
            nonlocal context
            context = digest.resume_context(db, session, source, request.prompt)
            if calling:
                _forget_files(db)

        copies.fork(storage, task, source, described, request.through_turn_id, {}, on_cut)
        return None

    if calling:
        _create_child(storage, calling, wanted, create)
    else:
        create(wanted)
    return _opened(storage, session, context, created=True)


def _forget_files(db: Database) -> None:
    """A child's edits count as its parent's work, so it must not inherit those of its thread."""
    checkpoints.forget_with_refs_on_turns(db)
    file_edits.drop_calls(db, {edit.tool_call_id for edit in file_edits.list_matching(db)})


def _create(storage: Storage, wanted: Summary) -> None:
    data_dir = storage.data_dir
    if data_dir.foreign_folder(wanted.id) or not opening.create_session(data_dir, wanted):
        raise already_exists(wanted.id)


def _create_child(
    storage: Storage, parent_id: str, wanted: Summary, create: Callable[[Summary], None]
) -> None:
    """The child comes first: after a crash in between, its own record of its parent is enough."""
    with storage.sessions.borrowed(parent_id):
        with storage.data_dir.reading(parent_id) as (_, parent):
            child = family.descendant(parent, wanted, "child")
        if storage.data_dir.exists(wanted.id):
            raise already_exists(wanted.id)
        family.refuse_cycle(storage, parent_id, wanted.id)
        create(child)
        with storage.sessions.transaction(parent_id, write=True) as db:
            children.add_started_now(db, wanted.id)


def _opened(
    storage: Storage, session: str, context: ResumeContext, *, created: bool
) -> PreparedRun:
    info = listing.info(storage, session)
    storage.sessions.open(session)
    assert info is not None, "it could not have been opened otherwise"
    folder = str(storage.data_dir.folder(session))
    return PreparedRun(
        session=session, data_dir=folder, created=created, info=info, context=context
    )
