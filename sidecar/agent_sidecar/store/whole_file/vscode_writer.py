"""Writing a session as VS Code's own `session.db`: at schema 13, or 14 if it needs that."""

from collections.abc import Iterable
from pathlib import Path

import attrs

from agent_sidecar_protocol import LocalTurn, ReviewedFile, Turn
from agent_sidecar_protocol.framing import well_formed

from ..database import Database
from ..turn_rewriting import HAS_TRANSITIONS
from .dump import DatedEdit, Draft, Item, Metadata, TurnData
from .vscode import TERMINAL_OUTPUT, TITLE_KEY, TURN_DATA_TABLES

_OF_A_TURN = "NOT NULL REFERENCES turns(id) ON DELETE CASCADE"
_SCHEMA = f"""
    PRAGMA synchronous = OFF;
    PRAGMA journal_mode = MEMORY;
    PRAGMA user_version = 13;
    CREATE TABLE turns (id TEXT PRIMARY KEY NOT NULL, event_id TEXT, checkpoint_ref TEXT);
    CREATE INDEX idx_turns_event_id ON turns (event_id);
    CREATE TABLE file_edits (
        turn_id TEXT {_OF_A_TURN},
        tool_call_id TEXT NOT NULL,
        file_path TEXT NOT NULL,
        edit_type TEXT NOT NULL DEFAULT 'edit',
        original_path TEXT,
        before_content BLOB,
        after_content BLOB,
        added_lines INTEGER,
        removed_lines INTEGER,
        PRIMARY KEY (tool_call_id, file_path)
    );
    CREATE TABLE session_metadata (key TEXT PRIMARY KEY NOT NULL, value TEXT NOT NULL);
    CREATE TABLE chat_drafts (chat_uri TEXT PRIMARY KEY NOT NULL, draft TEXT NOT NULL);
    CREATE TABLE reviewed_files (uri TEXT NOT NULL, nonce TEXT NOT NULL, PRIMARY KEY (uri, nonce));
    CREATE TABLE local_turns (
        turn_id TEXT PRIMARY KEY NOT NULL,
        chat_uri TEXT NOT NULL,
        anchor_turn_id TEXT,
        seq INTEGER NOT NULL,
        payload TEXT NOT NULL
    );
    CREATE TABLE catalog_sync_snapshot (
        singleton_id INTEGER PRIMARY KEY NOT NULL CHECK (singleton_id = 1),
        session_generation TEXT NOT NULL CHECK (session_generation != ''),
        source_revision INTEGER NOT NULL CHECK (source_revision >= 0),
        projection_version INTEGER NOT NULL CHECK (projection_version >= 0),
        acknowledged_hash TEXT CHECK (acknowledged_hash != ''),
        pending_hash TEXT CHECK (pending_hash != ''),
        pending_payload TEXT,
        CHECK ((pending_hash IS NULL) = (pending_payload IS NULL)),
        CHECK (coalesce(acknowledged_hash, pending_hash) IS NOT NULL)
    );
""" + "".join(
    f"CREATE TABLE {table} (turn_id TEXT PRIMARY KEY {_OF_A_TURN}, {key} TEXT NOT NULL);"
    for key, table in TURN_DATA_TABLES.items()
)
_SCHEMA_14 = f"""
    PRAGMA user_version = 14;
    CREATE TABLE IF NOT EXISTS terminal_outputs (
        tool_call_id TEXT PRIMARY KEY NOT NULL, turn_id TEXT {_OF_A_TURN}, output BLOB NOT NULL
    );
"""


def write(empty_file: Path, items: Iterable[Item], title: str | None) -> None:
    """What VS Code has no table for is left out. The caller syncs the file."""
    with Database(empty_file) as db:
        db.script(_SCHEMA)
        with db.transaction(write=True):
            for item in items:
                _write_item(db, item)
            if title is not None:
                _insert(db, "session_metadata", TITLE_KEY, title)
            if db.value(f"SELECT 1 FROM {TURN_DATA_TABLES['transition']} LIMIT 1"):
                _insert(db, "session_metadata", HAS_TRANSITIONS, "true")


def _write_item(db: Database, item: Item) -> None:
    match item:
        case Turn():
            _insert(db, "turns", *attrs.astuple(item))
        case TurnData() if item.key in TURN_DATA_TABLES:
            _insert(db, TURN_DATA_TABLES[item.key], item.turn_id, item.value)
        case TurnData() if item.key.startswith(TERMINAL_OUTPUT):
            db.script(_SCHEMA_14)
            try:
                output = item.value.encode("utf-8", "surrogateescape")
            except UnicodeEncodeError:  # a host has set it
                output = well_formed(item.value).encode()
            call = item.key.removeprefix(TERMINAL_OUTPUT)
            _insert(db, "terminal_outputs", call, item.turn_id, output)
        case DatedEdit(edit=edit):
            names = (edit.turn_id, edit.tool_call_id, edit.file_path, edit.kind, edit.original_path)
            sides = (edit.before_content, edit.after_content)
            _insert(db, "file_edits", *names, *sides, edit.added_lines, edit.removed_lines)
        case LocalTurn():
            _insert(db, "local_turns", *attrs.astuple(item))
        case Metadata():
            _insert(db, "session_metadata", *attrs.astuple(item))
        case Draft():
            _insert(db, "chat_drafts", *attrs.astuple(item))
        case ReviewedFile():
            _insert(db, "reviewed_files", *attrs.astuple(item))


def _insert(db: Database, table: str, *values: object) -> None:
    """The first row of a key stays. VS Code reads only UTF-8, which has no lone surrogates."""
    db.run(
        f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))}) ON CONFLICT DO NOTHING",
        *(well_formed(value) if isinstance(value, str) else value for value in values),
    )
