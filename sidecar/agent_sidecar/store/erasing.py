"""Erasing a text from the rows in which `finding` has found it."""

import itertools
from collections.abc import Collection, Mapping

import apsw

from agent_sidecar_protocol.payloads import PAYLOADS

from ..support.secret import Secret, utf8
from . import bookmarks, captures, contents, events, graph_rows, migrations, side_data
from .database import Database, quoted
from .finding import Cell, Held, streamed_text, titles, without_beginnings

# They name a folder or a ref, which a marker would cut them off from.
_LEFT_ALONE = {
    "session": {"id", "parent", "root"},
    "children": {"id"},
    "checkpoints": {"workspace", "repository", "prefix", "ref", "commit", "extra_repository"},
    "undo": {"workspace"},
    "run": {"session"},
}
_OWN_WORDS = ("assistant", "arguments", "messageId", "stopReason", "toolCallId", "langgraph/")


def is_own_word(text: str) -> bool:
    """Whether the format itself is written with it, so that erasing it would break sessions."""
    words = [*migrations.MIGRATIONS, *PAYLOADS, *_OWN_WORDS, captures.KEY]
    words += bookmarks.KEY, bookmarks.RECEIPT_KEY, events.CUTOFF
    return any(text in word for word in words)


def erase(db: Database, secret: Secret, held: Held) -> None:
    """Events keep their numbers, ids and times."""
    for stream in held.streams:
        _erase_stream(db, secret, stream)
    for sequence in sorted(held.events):
        events.set_payload(db, sequence, secret.erase_within(events.payload_of(db, sequence)))
    for row in held.graph_rows:
        graph_rows.erase(db, secret, row)
    _drop_edited(db, secret, held)
    if db.has_table("undo_files"):
        _drop_saved(db, secret, held.contents)
    for file, name in side_data.attachment_names(db).items():
        if secret.is_in(utf8(name)):  # its file's name may have a part of it, in small letters
            db.run("DELETE FROM attachment_names WHERE file = ?", file)
    with_titles = set(titles(db))
    for cell in held.cells:
        is_title = cell in with_titles
        value = without_beginnings(secret, cell) if is_title else secret.erase(cell.value)
        erase_cell(db, cell, value)
    _delete_contents(db, held.contents)


def erase_cell(db: Database, cell: Cell, value: str) -> None:
    """Where two names would become the same, the second gets a number."""
    if value == cell.value or cell.column in _LEFT_ALONE.get(cell.table, ()):
        return
    column = quoted(cell.column)
    where, key = (column, cell.value) if cell.row is None else ("rowid", cell.row)
    for number in itertools.count(1):
        name = value if number == 1 else f"{value}-{number}"
        try:
            db.run(f"UPDATE {quoted(cell.table)} SET {column} = ? WHERE {where} = ?", name, key)
        except apsw.ConstraintError as error:
            if "UNIQUE" not in str(error):
                raise
        else:
            return


def _erase_stream(db: Database, secret: Secret, stream: list[int]) -> None:
    stored = [events.payload_of(db, sequence) for sequence in stream]
    erased = secret.erase_across([streamed_text(payload) or "" for payload in stored])
    for sequence, payload, new in zip(stream, stored, erased, strict=True):
        if new != streamed_text(payload):
            if isinstance(payload["content"], str):
                payload["content"] = new
            else:
                payload["content"][-1]["text"] = new
            events.set_payload(db, sequence, payload)


def _drop_edited(db: Database, secret: Secret, held: Held) -> None:
    """An edit's missing side reads as unknown, but a rename's as the same as its other side."""
    for position in held.patches:
        db.run("UPDATE file_edits SET patch = NULL WHERE position = ?", position)
    query = "SELECT position, kind, file_path, original_path, before, after FROM file_edits"
    for position, kind, path, original, *sides in db.rows(query):
        is_named = secret.is_in(utf8(f"{path}\0{original}"))
        if is_named or not held.contents.isdisjoint(sides):
            drops_both = is_named or kind == "rename"
            kept = [None if drops_both or side in held.contents else side for side in sides]
            _release(db, sides)
            db.run(
                "UPDATE file_edits SET kind = ?, before = ?, after = ?, patch = iif(?, NULL, patch)"
                " WHERE position = ?",
                *("edit" if is_named else kind, *kept, is_named, position),
            )


def _drop_saved(db: Database, secret: Secret, dropped: Collection[int]) -> None:
    """An undo leaves alone a path that has no row. With no `after`, it sees a conflict."""
    for row, path, before, after in db.rows("SELECT rowid, path, before, after FROM undo_files"):
        if before in dropped or secret.is_in(utf8(path)) or (after in dropped and not before):
            db.script("CREATE TABLE IF NOT EXISTS undo_erased (path TEXT)")
            db.run("INSERT INTO undo_erased VALUES (?)", secret.erase(path))
            db.run("DELETE FROM undo_files WHERE rowid = ?", row)
        elif after in dropped:
            db.run("UPDATE undo_files SET after_mode = NULL, after = NULL WHERE rowid = ?", row)


def _release(db: Database, ids: Collection[int | None]) -> None:
    for content in filter(None, ids):
        db.run("INSERT INTO released_contents VALUES (?) ON CONFLICT DO NOTHING", content)


def _delete_contents(db: Database, ids: Collection[int]) -> None:
    """The sweep packs anew what was packed against them. It knows nothing of a saved state."""
    _release(db, ids)
    if db.has_table("undo_files"):
        db.run(
            "DELETE FROM released_contents WHERE id IN"
            " (SELECT before FROM undo_files UNION SELECT after FROM undo_files)"
        )
    contents.sweep(db)


def erase_in_sandbox_records(db: Database, secret: Secret, cells: list[Cell]) -> None:
    """A sandbox that still exists needs its record as it is."""
    live = set(db.column("SELECT key FROM box WHERE state != 'destroyed'"))
    for cell in cells:
        if cell.table != "box" or cell.row not in live:
            erase_cell(db, cell, secret.erase(cell.value))


def replace_commits(db: Database, commits: Mapping[str, str]) -> None:
    for column in ('"commit"', "extra_commit"):
        for number, old in db.rows(f"SELECT number, {column} FROM checkpoints"):
            if old in commits:
                query = f"UPDATE checkpoints SET {column} = ? WHERE number = ?"
                db.run(query, commits[old], number)
