"""Handlers for the life of a session."""

from pathlib import Path

import agent_sidecar_protocol as wire

from ...sessions import copies, deletion, listing, trash
from ...sessions.data_dir import new_id
from ...store.summary import Summary
from ..context import Context
from . import Queues, on_worker


@on_worker(wire.ListSessions)
def list_sessions(context: Context, params: wire.ListSessions) -> wire.SessionPage:
    return listing.list_sessions(context.host, params.cwd, params.limit, params.cursor)


@on_worker(wire.GetSessionInfo)
def get_session_info(context: Context, params: wire.GetSessionInfo) -> wire.SessionInfo | None:
    return listing.info(context.host, params.session)


def source_and_fork(fork: wire.ForkSession | wire.ForkWorktree) -> Queues:
    return fork.session, [fork.new_session] if fork.new_session else []


@on_worker(wire.ForkSession, queues=source_and_fork)
def fork_session(context: Context, params: wire.ForkSession) -> wire.Forked:
    return copies.fork(
        context.host,
        context,
        params.session,
        Summary(id=context.keep(params.new_session or new_id()), host=context.host.name),
        params.through_turn_id,
        params.turn_id_mapping,
    )


@on_worker(wire.VacuumInto)
def vacuum_into(context: Context, params: wire.VacuumInto) -> None:
    copies.vacuum_into(context.host, context, params.session, Path(params.target_path))


@on_worker(wire.DeleteSession)
def delete_session(context: Context, params: wire.DeleteSession) -> None:
    deletion.delete(context.host, params.session, permanent=params.permanent)


@on_worker(wire.UndeleteSession)
def undelete_session(context: Context, params: wire.UndeleteSession) -> None:
    trash.restore(context.host.data_dir, context.keep(params.session))


@on_worker(wire.ListTrash)
def list_trash(context: Context, params: wire.ListTrash) -> list[wire.TrashedSession]:
    return trash.list_all(context.host.data_dir)


@on_worker(wire.CleanupOrphans)
def cleanup_orphans(context: Context, params: wire.CleanupOrphans) -> wire.Removed:
    removed = deletion.clean_up(
        context.host, params.known_session_ids, context.is_kept_since, permanent=params.permanent
    )
    return wire.Removed(removed=removed)
