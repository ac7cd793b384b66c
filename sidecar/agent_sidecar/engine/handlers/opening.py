"""Handlers for opening and closing. A host's first call loads these, and so they import little."""

import agent_sidecar_protocol as wire

from ...sessions import opening
from ...store import captures, summary
from ...store.database import Database
from ..context import Context
from . import in_transaction, on_worker


@on_worker(wire.OpenSession)
def open_session(context: Context, params: wire.OpenSession) -> wire.Opened | None:
    created = opening.open_session(
        context.storage,
        context.protect(params.session),
        create=params.create,
        adopt=params.adopt,
        title=params.title,
        cwd=params.cwd,
        forked_from=params.forked_from,
    )
    if created is None:
        return None
    catch_up(context, params.session)
    folder = context.storage.data_dir.folder(params.session)
    return wire.Opened(session=params.session, data_dir=str(folder), created=created)


def catch_up(context: Context, session: str) -> None:
    """Read what the agent of an open, captured session has written since it was last read."""
    if "." not in session:  # an agent's session ends with the agent's name
        return
    with context.storage.sessions.transaction(session, write=False) as db:
        is_captured = captures.read(db) is not None
    if is_captured:
        from ...captured import reading

        reading.try_to_catch_up(context.storage, session)


@on_worker(wire.CloseSession)
def close_session(context: Context, params: wire.CloseSession) -> None:
    context.storage.sessions.close(params.session)


@in_transaction(wire.UpdateSession)
def update_session(db: Database, params: wire.UpdateSession) -> None:
    summary.update(
        db,
        title=params.title,
        cwd=params.cwd,
        model=params.model,
        provider=params.provider,
        tag=params.tag,
    )


@on_worker(wire.GetDataDir)
def get_data_dir(context: Context, params: wire.GetDataDir) -> str:
    return str(context.storage.data_dir.folder(params.session))
