"""Handlers for preparing and owning runs."""

import agent_sidecar_protocol as wire

from ...runs import preparing
from ...sessions import family, ownership
from ...sessions.data_dir import new_id
from ..context import Context
from . import Queues, after_everything, on_worker


def _sessions_named(request: wire.PrepareRun) -> Queues:
    named = [session for session in preparing.ids_in(request) if session]
    if named:
        return named[0], named[1:]
    # The latest depends on all that was sent before; a session with a fresh id on nothing.
    return None if request.resume_latest else new_id(), []


@on_worker(wire.PrepareRun, queues=_sessions_named)
def prepare_run(context: Context, params: wire.PrepareRun) -> wire.PreparedRun:
    storage, ids = context.storage, preparing.ids_in(params)
    if ids.resume_thread:
        return preparing.resume_thread(storage, context.protect(ids.resume_thread), ids, params)
    if ids.resume or params.resume_latest:
        session = ids.resume or preparing.latest(storage, params)
        return preparing.resume(storage, context.protect(session), params.prompt)
    return preparing.start(
        storage, context, context.protect(ids.new_session or new_id()), ids, params
    )


@on_worker(wire.OwnSession)
def own_session(context: Context, params: wire.OwnSession) -> None:
    with context.storage.sessions.transaction(params.session, write=True) as db:
        ownership.take(context.storage, db, params.session)


@on_worker(wire.ReleaseSession)
def release_session(context: Context, params: wire.ReleaseSession) -> None:
    ownership.release(context.storage, params.session)


@on_worker(wire.GetSessionTree, queues=after_everything)
def get_session_tree(context: Context, params: wire.GetSessionTree) -> wire.SessionTree:
    return family.tree(context.storage, params.session)
