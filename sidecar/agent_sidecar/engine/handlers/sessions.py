"""Handlers for the life of a session. A listing loads none of the code that the others need."""

from __future__ import annotations

from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

import agent_sidecar_protocol as wire

from ...sessions import listing
from ...sessions.data_dir import new_id
from ...store.failures import as_sidecar_errors
from ...store.summary import Summary
from ..context import Context
from ..state import EngineState
from . import Queues, on_worker, session_or_subagents


@on_worker(wire.ListSessions)
def list_sessions(context: Context, params: wire.ListSessions) -> wire.SessionPage:
    return listing.list_sessions(context.storage, params)


@on_worker(wire.GetSessionInfo)
def get_session_info(context: Context, params: wire.GetSessionInfo) -> wire.SessionInfo | None:
    return listing.info(context.storage, params.session)


def source_and_fork(fork: wire.ForkSession | wire.ForkWorktree) -> Queues:
    return fork.session, [fork.new_session] if fork.new_session else []


@on_worker(wire.ForkSession, queues=source_and_fork)
def fork_session(context: Context, params: wire.ForkSession) -> wire.Forked:
    from ...sessions import copies

    return copies.fork(
        context.storage,
        context,
        params.session,
        Summary(id=context.protect(params.new_session or new_id()), host=context.storage.host_name),
        params.through_turn_id,
        params.turn_id_mapping,
    )


@on_worker(wire.VacuumInto)
def vacuum_into(context: Context, params: wire.VacuumInto) -> None:
    from ...sessions import copies

    copies.vacuum_into(context.storage, context, params.session, Path(params.target_path))


def _ask_will_delete(state: EngineState, params: wire.DeleteSession) -> Future[object] | None:
    """None where the deletion cannot go ahead. Its own run will then say why."""
    from ...sessions import deletion

    with suppress(wire.SidecarError), as_sidecar_errors():
        if state.ask_will_delete and deletion.reserve(
            state.storage, params.session, permanent=params.permanent
        ):
            return state.ask_will_delete(params.session)
    return None


@on_worker(wire.DeleteSession, queues=session_or_subagents, ask_first=_ask_will_delete)
def delete_session(context: Context, params: wire.DeleteSession) -> None:
    from ...sessions import deletion
    from .. import freeing

    with freeing.deleting(context.storage) as gone:
        deletion.delete(
            context.storage,
            params.session,
            gone,
            permanent=params.permanent,
            subagents=params.subagents,
        )


@on_worker(wire.UndeleteSession, queues=session_or_subagents)
def undelete_session(context: Context, params: wire.UndeleteSession) -> None:
    from ...sessions import deletion

    deletion.undelete(context.storage, params.session, context.protect, subagents=params.subagents)


@on_worker(wire.ListTrash)
def list_trash(context: Context, params: wire.ListTrash) -> list[wire.TrashedSession]:
    from ...sessions import trash

    return trash.list_all(context.storage.data_dir)


@on_worker(wire.CleanupOrphans)
def cleanup_orphans(context: Context, params: wire.CleanupOrphans) -> wire.Removed:
    from ...sessions import deletion
    from .. import freeing

    with freeing.deleting(context.storage) as gone:
        removed = deletion.clean_up(
            context.storage,
            params.known_session_ids,
            context.is_kept_since,
            gone,
            permanent=params.permanent,
        )
    return wire.Removed(removed=removed)
