"""Handlers for the event log."""

import agent_sidecar_protocol as wire

from ...history import event_log, payload_checks
from ...store import appending
from ...store.database import Database
from . import in_transaction


@in_transaction(wire.AppendEvents)
def append_events(db: Database, params: wire.AppendEvents) -> wire.Appended:
    warnings = payload_checks.warnings(params.events)
    return wire.Appended(sequences=appending.append(db, params.events), warnings=warnings or None)


@in_transaction(wire.ListEvents, slow=True)
def list_events(db: Database, params: wire.ListEvents) -> wire.EventPage:
    return event_log.page(db, params)
