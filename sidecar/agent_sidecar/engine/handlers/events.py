"""Handlers for the event log."""

import agent_sidecar_protocol as wire

from ...history import event_log
from ...store import events
from ...store.database import Database
from . import in_transaction


@in_transaction(wire.AppendEvents)
def append_events(db: Database, params: wire.AppendEvents) -> wire.Appended:
    return wire.Appended(sequences=events.append(db, params.events))


@in_transaction(wire.ListEvents, slow=True)
def list_events(db: Database, params: wire.ListEvents) -> wire.EventPage:
    return event_log.page(db, params.after, params.limit, raw=params.raw)
