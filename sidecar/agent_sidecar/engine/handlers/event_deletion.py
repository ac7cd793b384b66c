"""The handler for deleting single events."""

import agent_sidecar_protocol as wire

from ...store import turn_rewriting
from ...store.database import Database
from . import in_transaction


@in_transaction(wire.DeleteEvents, slow=True)
def delete_events(db: Database, params: wire.DeleteEvents) -> None:
    turn_rewriting.delete_events(db, params.sequences)
