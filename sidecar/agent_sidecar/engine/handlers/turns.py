"""Handlers for turns."""

import agent_sidecar_protocol as wire

from ...store import turn_rewriting, turns
from ...store.database import Database
from . import in_transaction


@in_transaction(wire.CreateTurn)
def create_turn(db: Database, params: wire.CreateTurn) -> None:
    turns.create(db, params.turn_id)


@in_transaction(wire.ListTurns)
def list_turns(db: Database, params: wire.ListTurns) -> list[wire.Turn]:
    return turns.list_all(db)


@in_transaction(wire.SetEventId)
def set_event_id(db: Database, params: wire.SetEventId) -> None:
    turns.set_event_id(db, params.turn_id, params.event_id)


@in_transaction(wire.GetEventId)
def get_event_id(db: Database, params: wire.GetEventId) -> str | None:
    return turns.event_id(db, params.turn_id)


@in_transaction(wire.GetNextEventId)
def get_next_event_id(db: Database, params: wire.GetNextEventId) -> str | None:
    return turns.next_event_id(db, params.turn_id)


@in_transaction(wire.GetFirstEventId)
def get_first_event_id(db: Database, params: wire.GetFirstEventId) -> str | None:
    return turns.first_event_id(db)


@in_transaction(wire.SetCheckpointRef)
def set_checkpoint_ref(db: Database, params: wire.SetCheckpointRef) -> None:
    turns.set_checkpoint_ref(db, params.turn_id, params.ref)


@in_transaction(wire.GetCheckpointRef)
def get_checkpoint_ref(db: Database, params: wire.GetCheckpointRef) -> str | None:
    return turns.checkpoint_ref(db, params.turn_id)


@in_transaction(wire.GetPreviousCheckpointRef)
def get_previous_checkpoint_ref(db: Database, params: wire.GetPreviousCheckpointRef) -> str | None:
    return turns.previous_checkpoint_ref(db, params.turn_id)


@in_transaction(wire.GetAllCheckpointRefs)
def get_all_checkpoint_refs(db: Database, params: wire.GetAllCheckpointRefs) -> list[str]:
    return turns.checkpoint_refs(db)


@in_transaction(wire.SetTurnData)
def set_turn_data(db: Database, params: wire.SetTurnData) -> None:
    turns.set_data(db, params.turn_id, params.key, params.value)


@in_transaction(wire.GetTurnData)
def get_turn_data(db: Database, params: wire.GetTurnData) -> str | None:
    return turns.data(db, params.turn_id, params.key)


@in_transaction(wire.DeleteTurn, slow=True)
def delete_turn(db: Database, params: wire.DeleteTurn) -> None:
    turn_rewriting.delete_turn(db, params.turn_id)


@in_transaction(wire.TruncateFrom, slow=True)
def truncate_from(db: Database, params: wire.TruncateFrom) -> None:
    turn_rewriting.truncate(db, params.turn_id, keep_it=False)


@in_transaction(wire.DeleteTurnsAfter, slow=True)
def delete_turns_after(db: Database, params: wire.DeleteTurnsAfter) -> None:
    turn_rewriting.truncate(db, params.turn_id, keep_it=True)


@in_transaction(wire.DeleteAllTurns, slow=True)
def delete_all_turns(db: Database, params: wire.DeleteAllTurns) -> None:
    turn_rewriting.delete_after(db, 0)


@in_transaction(wire.RemapTurnIds, slow=True)
def remap_turn_ids(db: Database, params: wire.RemapTurnIds) -> None:
    turn_rewriting.remap(db, params.mapping)
