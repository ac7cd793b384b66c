"""File edits, in the order stored."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple

import agent_sidecar_protocol as wire

from . import contents, turns
from .database import Database, Row, text

_SELECT = """
    SELECT file_edits.position, turns.id, tool_call_id, file_path, kind, original_path,
           added_lines, removed_lines
    FROM file_edits JOIN turns ON turns.position = turn
"""

Endings = Literal["kept", "lost"]
"""For contents that were recorded with LF: whether the edit kept the file's own line endings."""


class Record(NamedTuple):
    """An edit with its turn's position and its contents' rows."""

    position: int
    turn: int
    file_path: str
    kind: str
    original_path: str | None
    before: int | None
    after: int | None
    at: int | None
    endings: Endings | None
    patch: str | None


def store(
    db: Database, edit: wire.FileEdit, at: int | None, endings: Endings | None = None
) -> None:
    earlier = _latest_version(db, edit.original_path or edit.file_path)
    sides: list[int | None] = []
    for data in (edit.before_content, edit.after_content):
        if data is None:
            sides.append(None)
        else:
            earlier = contents.put(db, data, earlier)
            sides.append(earlier.id)
    key = (edit.tool_call_id, edit.file_path)
    db.run("DELETE FROM file_edits WHERE tool_call_id = ? AND file_path = ?", *key)
    replaced = db.connection.changes()
    db.run(
        "INSERT INTO file_edits (turn, tool_call_id, file_path, kind, original_path,"
        " added_lines, removed_lines, before, after, at, endings, patch)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        turns.ensure(db, edit.turn_id),
        *key,
        edit.kind,
        edit.original_path,
        edit.added_lines,
        edit.removed_lines,
        *sides,
        at,
        endings,
        edit.patch and contents.compress(edit.patch.encode("utf-8", "surrogatepass"), None),
    )
    if replaced:
        contents.sweep(db)


def exists(db: Database, tool_call_id: str, file_path: str) -> bool:
    query = "SELECT 1 FROM file_edits WHERE tool_call_id = ? AND file_path = ?"
    return bool(db.value(query, tool_call_id, file_path))


def drop_calls(db: Database, tool_call_ids: Iterable[str]) -> None:
    """The caller sweeps the contents."""
    for call in tool_call_ids:
        db.run("DELETE FROM file_edits WHERE tool_call_id = ?", call)


def list_matching(
    db: Database, tool_call_ids: Iterable[str] | None = None, turn_id: str | None = None
) -> list[wire.FileEditInfo]:
    if tool_call_ids is not None:
        query = f"{_SELECT} WHERE tool_call_id = ?"
        rows = [row for call in set(tool_call_ids) for row in db.rows(query, call)]
    elif turn_id is not None:
        rows = db.rows(f"{_SELECT} WHERE turns.id = ?", turn_id)
    else:
        rows = db.rows(_SELECT)
    return [edit for edit in map(_info, sorted(rows)) if turn_id in (None, edit.turn_id)]


def read_content(db: Database, tool_call_id: str, file_path: str) -> wire.FileEditContent | None:
    query = "SELECT before, after, patch FROM file_edits WHERE tool_call_id = ? AND file_path = ?"
    rows: list[Row] = db.run(query, tool_call_id, file_path).fetchall()
    for *sides, patch in rows:
        before, after = (None if side is None else contents.read(db, side) for side in sides)
        return wire.FileEditContent(
            before_content=before, after_content=after, patch=_unpacked(patch)
        )
    return None


def records(db: Database) -> list[Record]:
    rows = db.run(f"SELECT {', '.join(Record._fields)} FROM file_edits ORDER BY position")
    return [Record._make([*map(text, fields), _unpacked(patch)]) for *fields, patch in rows]


def _unpacked(patch: bytes | None) -> str | None:
    return text(contents.decompress(patch, None)) if patch else None


def paths_since(db: Database, since: int | None) -> dict[str, int]:
    """When each file was last edited or renamed away. None takes the undated edits too."""
    rows = db.rows(
        "SELECT file_path, original_path, coalesce(at, 0) FROM file_edits"
        " WHERE ?1 IS NULL OR at >= ?1 ORDER BY at",
        since,
    )
    return {path: at for *paths, at in rows for path in paths if path is not None}


def last_turn_of(db: Database, path: str) -> int | None:
    """The position of the last turn that edited a file or renamed it away."""
    query = "SELECT max(turn) FROM file_edits WHERE ? IN (file_path, original_path)"
    position: int | None = db.value(query, path)
    return position


def _latest_version(db: Database, file_path: str) -> contents.Version | None:
    content = db.value(
        "SELECT coalesce(after, before) FROM file_edits WHERE file_path = ?"
        " ORDER BY position DESC LIMIT 1",
        file_path,
    )
    return None if content is None else contents.Version(content)


def _info(row: Row) -> wire.FileEditInfo:
    _, turn_id, tool_call_id, file_path, kind, original_path, added, removed = row
    return wire.FileEditInfo(
        turn_id=turn_id,
        tool_call_id=tool_call_id,
        file_path=file_path,
        kind=kind,
        original_path=original_path,
        added_lines=added,
        removed_lines=removed,
    )
