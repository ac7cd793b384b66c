"""Handlers for the event log."""

import agent_sidecar_protocol as wire

from ...history import digest, event_log, messages, usage
from ...store import events
from ...store.database import Database
from . import in_transaction


@in_transaction(wire.AppendEvents)
def append_events(db: Database, params: wire.AppendEvents) -> wire.Appended:
    return wire.Appended(sequences=events.append(db, params.events))


@in_transaction(wire.ListEvents, slow=True)
def list_events(db: Database, params: wire.ListEvents) -> wire.EventPage:
    return event_log.page(db, params.after, params.limit, raw=params.raw)


@in_transaction(wire.GetResumeContext, slow=True)
def get_resume_context(db: Database, params: wire.GetResumeContext) -> wire.ResumeContext:
    return digest.of_session(db, params.session, params.prompt)


@in_transaction(wire.GetMessages, slow=True)
def get_messages(db: Database, params: wire.GetMessages) -> wire.Messages:
    return messages.history(db, params.max_bytes)


@in_transaction(wire.GetUsage, slow=True)
def get_usage(db: Database, params: wire.GetUsage) -> wire.SessionUsage:
    return usage.totals(db)
