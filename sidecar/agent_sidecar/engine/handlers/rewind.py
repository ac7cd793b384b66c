"""Handlers for rewind and undo."""

import agent_sidecar_protocol as wire

from ..context import Context
from . import on_worker
from .opening import catch_up


@on_worker(wire.Rewind)
def rewind_session(context: Context, params: wire.Rewind) -> wire.Rewound:
    from ...rewind import rewinding

    catch_up(context, params.session)
    return rewinding.rewind(context.storage, context, params)


@on_worker(wire.RevertFile)
def revert_file(context: Context, params: wire.RevertFile) -> wire.Rewound:
    from ...rewind import rewinding

    catch_up(context, params.session)
    return rewinding.revert_file(context.storage, context, params)


@on_worker(wire.UndoRewind)
def undo_rewind(context: Context, params: wire.UndoRewind) -> wire.Rewound:
    from ...rewind import rewinding

    catch_up(context, params.session)
    return rewinding.undo_rewind(context.storage, context, params)


@on_worker(wire.ListUndos)
def list_undos(context: Context, params: wire.ListUndos) -> list[wire.Undo]:
    from ...sessions import undo

    return undo.list_all(context.storage, params.session)
