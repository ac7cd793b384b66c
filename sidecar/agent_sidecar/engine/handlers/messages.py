"""Handlers for the history that a model is given."""

import agent_sidecar_protocol as wire

from ...history import digest, messages
from ...store.database import Database
from . import in_transaction


@in_transaction(wire.GetResumeContext, slow=True)
def get_resume_context(db: Database, params: wire.GetResumeContext) -> wire.ResumeContext:
    return digest.of_session(db, params.session, params.prompt)


@in_transaction(wire.GetMessages, slow=True)
def get_messages(db: Database, params: wire.GetMessages) -> wire.Messages:
    return messages.history(db, params.max_bytes)
