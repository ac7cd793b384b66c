"""Handlers for environments and snapshots."""

import agent_sidecar_protocol as wire

from ...store import environment
from ...store.database import Database
from ..context import Context
from . import Queues, after_everything, in_transaction, on_worker


@in_transaction(wire.SetEnvironment, slow=True)
def set_environment(db: Database, params: wire.SetEnvironment) -> None:
    from ...snapshots import declaring

    environment.write(db, declaring.normalised(params.environment))


@in_transaction(wire.GetEnvironment)
def get_environment(db: Database, params: wire.GetEnvironment) -> wire.Environment:
    return environment.read(db)


@on_worker(wire.ExportSnapshot, queues=after_everything)
def export_snapshot(context: Context, params: wire.ExportSnapshot) -> wire.Exported:
    from ...snapshots import exporting

    return exporting.export(context.storage, context, params)


def _named_sessions(params: wire.ImportSnapshot | wire.CopySnapshot) -> Queues:
    named = (getattr(params, "session", None), params.new_session)
    return None, [session for session in named if session]


@on_worker(wire.ImportSnapshot, queues=_named_sessions)
def import_snapshot(context: Context, params: wire.ImportSnapshot) -> wire.Landed:
    from ...snapshots import loading

    return loading.load(context.storage, context, params, context.protect)


@on_worker(wire.CopySnapshot, queues=_named_sessions)
def copy_snapshot(context: Context, params: wire.CopySnapshot) -> wire.Landed:
    from ...snapshots import loading

    return loading.copy(context.storage, context, params, context.protect)


@on_worker(wire.CheckoutSnapshot)
def checkout_snapshot(context: Context, params: wire.CheckoutSnapshot) -> wire.Landed:
    from ...snapshots import checkout

    return checkout.checkout(context.storage, context, params)


@on_worker(wire.UndoCheckout)
def undo_checkout(context: Context, params: wire.UndoCheckout) -> wire.Landed:
    from ...snapshots import checkout

    return checkout.undo(context.storage, context, params.undo_id)
