"""Handlers for looking after the data directory."""

import agent_sidecar_protocol as wire

from ..context import Context
from . import on_worker


@on_worker(wire.MoveSessions)
def move_sessions(context: Context, params: wire.MoveSessions) -> wire.Moved:
    from ...upkeep import moving

    return wire.Moved(sessions=moving.move(context.storage, context, params))


@on_worker(wire.GetDiskUse)
def get_disk_use(context: Context, params: wire.GetDiskUse) -> wire.StorageUse:
    from ...upkeep import pruning

    return pruning.disk_use(context.storage)


@on_worker(wire.PruneStorage)
def prune_storage(context: Context, params: wire.PruneStorage) -> wire.Pruned:
    from .. import freeing

    return freeing.prune(context.storage, context, params, context.is_kept_since)


@on_worker(wire.ListCopies)
def list_copies(context: Context, params: wire.ListCopies) -> list[wire.KeptCopy]:
    from .. import freeing

    return freeing.list_copies(context.storage, params)


@on_worker(wire.CheckStorage)
def check_storage(context: Context, params: wire.CheckStorage) -> wire.CheckedStorage:
    from ...upkeep import doctor

    return doctor.check(context.storage, context, salvage=params.salvage)
