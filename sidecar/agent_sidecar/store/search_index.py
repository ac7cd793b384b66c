"""The catalogue's full-text index. It holds words only; the text stays in the session's file.

Each title, path and message is a document. Tool calls and their output are several times as much
text, so for them the index only says which block of the log has a word.
"""

import os
from typing import NamedTuple

from . import search_words
from .catalogue import cwd_keys, name_key
from .database import Database
from .tool_blocks import Block

# The parameters ?1 to ?8 are those of `_values`.
_IS_FILE = "{0}.kind = 'path' AND substr('/' || replace({0}.key, '\\', '/'), -length(?1)) = ?1"
_IS_WANTED_SESSION = f"""
    problem IS NULL AND (?7 IS NULL OR tool_key = ?7) AND (?8 IS NULL OR project_key = ?8)
    AND (?2 IS NULL OR substr(cwd_key || ?4, 1, length(?2)) = ?2
         OR substr(real_cwd_key || ?4, 1, length(?3)) = ?3)
    AND (?1 IS NULL OR EXISTS (
        SELECT 1 FROM documents AS edited
        WHERE edited.folder = number AND {_IS_FILE.format("edited")}))
"""


class Document(NamedTuple):
    """The key of an event is its sequence number, and that of a title or path is its text."""

    kind: str
    key: str
    at: int


class Filters(NamedTuple):
    cwd: str | None
    file: str | None
    after: int | None
    before: int | None
    tool: str | None
    project: str | None
    tool_use: bool
    """Whether commands, tool calls and their output count."""

    def allows_time(self, milliseconds: int) -> bool:
        is_early = self.after is not None and milliseconds < self.after
        return not is_early and (self.before is None or milliseconds < self.before)


def stale_folders(db: Database) -> list[str]:
    return db.column("SELECT folder FROM sessions WHERE indexed IS NULL AND problem IS NULL")


def number_of(db: Database, folder: str) -> int:
    db.run("INSERT INTO folders (name) VALUES (?) ON CONFLICT DO NOTHING", folder)
    number: int = db.value("SELECT number FROM folders WHERE name = ?", folder)
    return number


def documents(db: Database, folder: int) -> dict[Document, int]:
    rows = db.rows("SELECT kind, key, at, id FROM documents WHERE folder = ?", folder)
    return {Document(*row[:3]): row[3] for row in rows}


def add(db: Database, folder: int, part: Document | Block, words: str) -> None:
    """A document's `words` are those of `in_order`, and a block's those of `in_any_order`."""
    if isinstance(part, Block):
        db.run("INSERT INTO blocks VALUES (NULL, ?, ?, ?, ?, ?)", folder, *part)
        db.run("INSERT INTO block_words (rowid, text) VALUES (last_insert_rowid(), ?)", words)
    else:
        db.run("INSERT INTO documents VALUES (NULL, ?, ?, ?, ?)", folder, *part)
        db.run("INSERT INTO words (rowid, text) VALUES (last_insert_rowid(), ?)", words)


def remove(db: Database, document_id: int) -> None:
    db.run("DELETE FROM documents WHERE id = ?", document_id)


def mark_indexed(db: Database, folder: str) -> None:
    db.run("UPDATE sessions SET indexed = 1 WHERE folder = ?", folder)


def blocks(db: Database, folder: int) -> dict[Block, int]:
    query = "SELECT start, checksum, first_at, last_at, id FROM blocks WHERE folder = ?"
    return {Block(*row[:4]): row[4] for row in db.rows(query, folder)}


def remove_block(db: Database, block_id: int) -> None:
    db.run("DELETE FROM blocks WHERE id = ?", block_id)


def best(
    db: Database, terms: list[str], filters: Filters, sessions: int, each: int
) -> dict[str, list[Document]]:
    """The best documents of the best sessions. Without terms, the newest are the best."""
    at = "iif(documents.kind = 'title', updated_at, at)"
    if terms:
        source = "words CROSS JOIN documents ON documents.id = words.rowid"
        score, matches = "words.rank * iif(documents.kind = 'title', 2, 1)", "words MATCH ?9"
    else:
        source, score = "documents", "-at"
        matches = _IS_FILE.format("documents") if filters.file else "true"
    rows = db.rows(
        f"""
        WITH found AS MATERIALIZED (
            SELECT number, documents.id AS document, {at} AS time, {score} AS score, updated_at
            FROM {source} CROSS JOIN folders ON number = documents.folder
            CROSS JOIN sessions ON sessions.folder = name
            WHERE {matches} AND {_IS_WANTED_SESSION}
              AND (?12 OR documents.kind IN ('title', 'message', 'path'))
              AND (?5 IS NULL OR {at} / 1000 >= ?5) AND (?6 IS NULL OR {at} / 1000 < ?6)
        ), chosen AS (
            SELECT number, min(score) AS best FROM found
            GROUP BY number ORDER BY best, updated_at DESC LIMIT ?10
        ), ranked AS (
            SELECT number, document, time, best,
                   row_number() OVER (PARTITION BY number ORDER BY score, document) AS nth
            FROM found JOIN chosen USING (number)
        )
        SELECT sessions.id, documents.kind, key, time
        FROM ranked CROSS JOIN documents ON documents.id = document
        CROSS JOIN folders USING (number) CROSS JOIN sessions ON sessions.folder = name
        WHERE nth <= ?11 ORDER BY best, updated_at DESC, number, nth
        """,
        *_values(filters),
        search_words.expression(terms),
        sessions,
        each,
        filters.tool_use,
    )
    found: dict[str, list[Document]] = {}
    for session, *document in rows:
        found.setdefault(session, []).append(Document(*document))
    return found


def likely_blocks(db: Database, terms: list[str], filters: Filters) -> dict[str, list[int]]:
    """By session, the start of each block that has all the words somewhere. Newest come first."""
    rows = db.rows(
        f"""
        SELECT sessions.id, start
        FROM block_words CROSS JOIN blocks ON blocks.id = block_words.rowid
        CROSS JOIN folders ON number = blocks.folder CROSS JOIN sessions ON sessions.folder = name
        WHERE block_words MATCH ?9 AND {_IS_WANTED_SESSION}
          AND (?5 IS NULL OR last_at / 1000 >= ?5) AND (?6 IS NULL OR first_at / 1000 < ?6)
        ORDER BY last_at DESC, start DESC
        """,
        *_values(filters),
        search_words.expression_without_phrases(db, terms),
    )
    found: dict[str, list[int]] = {}
    for session, start in rows:
        found.setdefault(session, []).append(start)
    return found


def _values(filters: Filters) -> tuple[object, ...]:
    file = filters.file and "/" + filters.file.replace("\\", "/").removeprefix("./").lstrip("/")
    keys = cwd_keys(filters.cwd) if filters.cwd else (None, None)
    cwd, real_cwd = (key and key.rstrip(os.sep) + os.sep for key in keys)
    names = name_key(filters.tool), name_key(filters.project)
    return file or None, cwd, real_cwd, os.sep, filters.after, filters.before, *names
