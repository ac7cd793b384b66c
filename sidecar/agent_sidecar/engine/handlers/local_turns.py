"""Handlers for local turns."""

import agent_sidecar_protocol as wire

from ...store import local_turns
from ...store.database import Database
from . import in_transaction


@in_transaction(wire.InsertLocalTurn)
def insert_local_turn(db: Database, params: wire.InsertLocalTurn) -> None:
    local_turns.insert(db, params.record)


@in_transaction(wire.ListLocalTurns)
def list_local_turns(db: Database, params: wire.ListLocalTurns) -> list[wire.LocalTurn]:
    return local_turns.list_all(db)


@in_transaction(wire.DeleteLocalTurns)
def delete_local_turns(db: Database, params: wire.DeleteLocalTurns) -> None:
    local_turns.delete(db, params.turn_ids)
