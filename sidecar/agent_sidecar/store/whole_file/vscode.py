"""Reading VS Code's own `session.db`, at any of its schema versions, into one of ours."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from agent_sidecar_protocol import EditKind, ErrorKind, FileEdit, LocalTurn, SidecarError

from .. import file_edits, local_turns, session_file, side_data, turns
from ..database import Database, quoted
from ..turn_rewriting import HAS_TRANSITIONS
from . import untrusted

LATEST_VERSION = 14
TITLE_KEY = "customTitle"
TERMINAL_OUTPUT = "terminalOutput/"
"""With a tool call's id after it, the key of that call's output in our turn data."""
# Its table for each key of our turn data; the column is named like the key.
TURN_DATA_TABLES = {
    "usage": "turn_usage",
    "delegation": "turn_delegation",
    "transition": "turn_workspace_transition",
}


def copy_into(db: Database, path: Path) -> None:
    header = session_file.read_header(path)
    not_vscode = SidecarError(ErrorKind.FOREIGN_FORMAT, f"{path} is not a VS Code session database")
    if header.application_id or header.version < 1:
        raise not_vscode
    if header.version > LATEST_VERSION:
        raise SidecarError(
            ErrorKind.NEWER_FORMAT,
            f"{path} has VS Code's schema {header.version}; the latest known is {LATEST_VERSION}",
        )
    with untrusted.opened(path) as source, source.transaction(write=False):
        if not all(map(source.has_table, ("turns", "file_edits"))):
            raise not_vscode
        try:
            _copy_turns(db, source)
            _copy_edits(db, source)
            _copy_records(db, source)
        except KeyError:  # a column that every version has
            raise not_vscode from None


def _table(source: Database, name: str) -> Iterator[dict[str, Any]]:
    """Rows in insertion order. Which tables and columns exist is looked up, not assumed."""
    # `*` would also take generated columns, which this list leaves out.
    if columns := source.column_names(name):
        listed = ", ".join(map(quoted, columns))
        for row in source.run(f"SELECT {listed} FROM {name} ORDER BY rowid"):
            yield dict(zip(columns, row, strict=True))


def _copy_turns(db: Database, source: Database) -> None:
    for row in _table(source, "turns"):
        turns.create(db, row["id"])
        if row.get("event_id") is not None:
            turns.set_event_id(db, row["id"], row["event_id"])
        if row.get("checkpoint_ref") is not None:
            turns.set_checkpoint_ref(db, row["id"], row["checkpoint_ref"])
    for key, table in TURN_DATA_TABLES.items():
        for row in _table(source, table):
            turns.set_data(db, row["turn_id"], key, row[key])
            if key == "transition":
                side_data.set_metadata(db, HAS_TRANSITIONS, "true")
    for row in _table(source, "terminal_outputs"):
        output = (_bytes(row["output"]) or b"").decode("utf-8", "surrogateescape")
        turns.set_data(db, row["turn_id"], f"{TERMINAL_OUTPUT}{row['tool_call_id']}", output)
    for row in _table(source, "local_turns"):
        record = LocalTurn(
            turn_id=row["turn_id"],
            chat_uri=row["chat_uri"],
            anchor_turn_id=row["anchor_turn_id"],
            seq=_integer(row["seq"]) or 0,
            payload=row["payload"],
        )
        local_turns.insert(db, record)


def _copy_edits(db: Database, source: Database) -> None:
    for row in _table(source, "file_edits"):
        edit = FileEdit(
            turn_id=row["turn_id"],
            tool_call_id=row["tool_call_id"],
            file_path=row["file_path"],
            kind=row["edit_type"] if row.get("edit_type") in get_args(EditKind) else "edit",
            original_path=row.get("original_path"),
            added_lines=_integer(row["added_lines"]),
            removed_lines=_integer(row["removed_lines"]),
            before_content=_bytes(row["before_content"]),
            after_content=_bytes(row["after_content"]),
        )
        file_edits.store(db, edit, at=None)


def _copy_records(db: Database, source: Database) -> None:
    for row in _table(source, "session_metadata"):
        side_data.set_metadata(db, row["key"], row["value"])
    for row in _table(source, "chat_drafts"):
        side_data.set_draft_text(db, row["chat_uri"], row["draft"])
    for row in _table(source, "reviewed_files"):
        side_data.mark_reviewed(db, row["uri"], row["nonce"])


def _integer(value: object) -> int | None:
    """An integer's column takes any type too, even an infinity, which JSON cannot carry."""
    return value if isinstance(value, int) else None


def _bytes(content: bytes | str | float | None) -> bytes | None:
    """A blob's column takes any type. As in SQLite's cast, a number gives its digits."""
    return content if content is None or isinstance(content, bytes) else str(content).encode()
