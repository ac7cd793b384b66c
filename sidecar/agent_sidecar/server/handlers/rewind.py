"""Handlers for rewind and undo."""

import agent_sidecar_protocol as wire

from ...sessions import rewind, undo
from ..context import Context
from . import on_worker


@on_worker(wire.Rewind)
def rewind_session(context: Context, params: wire.Rewind) -> wire.Rewound:
    return rewind.rewind(context.host, context, params)


@on_worker(wire.RevertFile)
def revert_file(context: Context, params: wire.RevertFile) -> wire.Rewound:
    return rewind.revert_file(context.host, context, params)


@on_worker(wire.UndoRewind)
def undo_rewind(context: Context, params: wire.UndoRewind) -> wire.Rewound:
    return rewind.undo_rewind(context.host, context, params)


@on_worker(wire.ListUndos)
def list_undos(context: Context, params: wire.ListUndos) -> list[wire.Undo]:
    return undo.list_all(context.host, params.session)
