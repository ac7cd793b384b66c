"""Handlers for file edits."""

import attrs

import agent_sidecar_protocol as wire
from agent_sidecar_protocol.limits import MAX_CONTENT_BYTES

from ...store import file_edits
from ...store.database import Database
from ...support import clock, given_files
from . import in_transaction


def _names_files(params: wire.StoreFileEdit) -> bool:
    return bool(params.before_content_from or params.after_content_from)


@in_transaction(wire.StoreFileEdit, slow=_names_files)
def store_file_edit(db: Database, params: wire.StoreFileEdit) -> None:
    file_edits.store(db, _with_files(params) if _names_files(params) else params.edit, clock.now())


def _with_files(params: wire.StoreFileEdit) -> wire.FileEdit:
    edit = params.edit
    before = given_files.content("beforeContent", edit.before_content, params.before_content_from)
    room = MAX_CONTENT_BYTES - len(before or b"")
    after = given_files.content("afterContent", edit.after_content, params.after_content_from, room)
    return attrs.evolve(edit, before_content=before, after_content=after)


@in_transaction(wire.ListFileEdits)
def list_file_edits(db: Database, params: wire.ListFileEdits) -> list[wire.FileEditInfo]:
    return file_edits.list_matching(db, params.tool_call_ids, params.turn_id)


@in_transaction(wire.ReadFileEditContent, slow=True)
def read_file_edit_content(
    db: Database, params: wire.ReadFileEditContent
) -> wire.FileEditContent | None:
    return file_edits.read_content(db, params.tool_call_id, params.file_path)
