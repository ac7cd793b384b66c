"""Handlers for file edits."""

import agent_sidecar_protocol as wire

from ...store import file_edits
from ...store.database import Database
from ...support import clock
from . import in_transaction


@in_transaction(wire.StoreFileEdit)
def store_file_edit(db: Database, params: wire.StoreFileEdit) -> None:
    file_edits.store(db, params.edit, clock.now())


@in_transaction(wire.ListFileEdits)
def list_file_edits(db: Database, params: wire.ListFileEdits) -> list[wire.FileEditInfo]:
    return file_edits.list_matching(db, params.tool_call_ids, params.turn_id)


@in_transaction(wire.ReadFileEditContent, slow=True)
def read_file_edit_content(
    db: Database, params: wire.ReadFileEditContent
) -> wire.FileEditContent | None:
    return file_edits.read_content(db, params.tool_call_id, params.file_path)
