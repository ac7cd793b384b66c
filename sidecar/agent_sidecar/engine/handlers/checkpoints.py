"""Handlers for checkpoints."""

import agent_sidecar_protocol as wire

from ...store.database import Database
from ..context import Context
from . import in_transaction, on_worker


@on_worker(wire.CreateCheckpoint)
def create_checkpoint(context: Context, params: wire.CreateCheckpoint) -> wire.Checkpoint:
    from ...rewind import checkpointing

    return checkpointing.create(context.storage, context, params)


@in_transaction(wire.ListCheckpoints, slow=True)
def list_checkpoints(db: Database, params: wire.ListCheckpoints) -> list[wire.Checkpoint]:
    from ...rewind import checkpointing

    return checkpointing.list_all(db)
