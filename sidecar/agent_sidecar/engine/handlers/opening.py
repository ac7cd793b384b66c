"""Handlers for opening and closing. A host's first call loads these, and so they import little."""

import agent_sidecar_protocol as wire

from ...sessions import opening
from ...store import summary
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
    folder = context.storage.data_dir.folder(params.session)
    return wire.Opened(session=params.session, data_dir=str(folder), created=created)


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
