"""Handlers for the history that a model is given."""

from functools import partial

import attrs

import agent_sidecar_protocol as wire

from ...history import digest
from ...sessions import subagents
from ...store import summary
from ...store.database import Database
from ..context import Context
from . import in_transaction, on_worker


@in_transaction(wire.GetResumeContext, slow=True)
def get_resume_context(db: Database, params: wire.GetResumeContext) -> wire.ResumeContext:
    return digest.of_session(db, params.session, params.prompt)


@on_worker(wire.GetMessages)
def get_messages(context: Context, params: wire.GetMessages) -> wire.Messages:
    from ...history import messages

    storage = context.storage
    with storage.sessions.transaction(params.session, write=False) as db:
        return messages.history(
            db,
            params.max_bytes,
            params.format,
            is_watcher=storage.data_dir.presence.is_other_live_process(summary.read(db).owner),
            call_of_child=partial(subagents.call_that_started, storage),
        )


@on_worker(wire.GetHandoverContext)
def get_handover_context(context: Context, params: wire.GetHandoverContext) -> wire.ResumeContext:
    from ...history import handover_note
    from ...rewind import changed_files

    files, warnings = changed_files.of_session(context.storage, params.session)
    with context.storage.sessions.transaction(params.session, write=False) as db:
        note = handover_note.of_session(db, files, params.prompt, params.max_bytes)
    return attrs.evolve(note, warnings=note.warnings + warnings)
