"""The catalogue's full-text index. It holds words only; the text stays in the session's file."""

import os
import re
import unicodedata
from typing import NamedTuple

from .catalogue import cwd_keys
from .database import Database

# Scripts that are written without spaces. Each character is a word, and a query a phrase of them.
_UNSPACED = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
    "\U00020000-\U0003ffff]"
)
_SIGN_AFTER_NAME = re.compile(r"(?:\+(?<=\b[A-Za-z]\+)\+|#(?<=\b[A-Za-z]#))(?![\w+#])")
_BEYOND_ASCII = re.compile(r"[^\x01-\x7f]+")
_UNUSUAL = re.compile(r"[^\w\x01-\x7f]")
_PARTS_OF_WORDS = ("Mn", "Mc", "Me", "Co")
_MAX_TERMS = 64
_MAX_TERM_LENGTH = 1000


class Document(NamedTuple):
    """The key of a message is its sequence number, and that of a title or path is its text."""

    kind: str
    key: str
    at: int


class Filters(NamedTuple):
    cwd: str | None
    file: str | None
    after: int | None
    before: int | None


def stale_folders(db: Database) -> list[str]:
    return db.column("SELECT folder FROM sessions WHERE indexed IS NULL AND problem IS NULL")


def number_of(db: Database, folder: str) -> int:
    db.run("INSERT INTO folders (name) VALUES (?) ON CONFLICT DO NOTHING", folder)
    number: int = db.value("SELECT number FROM folders WHERE name = ?", folder)
    return number


def documents(db: Database, folder: int) -> dict[Document, int]:
    rows = db.rows("SELECT kind, key, at, id FROM documents WHERE folder = ?", folder)
    return {Document(*row[:3]): row[3] for row in rows}


def add(db: Database, folder: int, document: Document, text: str) -> None:
    db.run("INSERT INTO documents (folder, kind, key, at) VALUES (?, ?, ?, ?)", folder, *document)
    db.run("INSERT INTO words (rowid, text) VALUES (last_insert_rowid(), ?)", _spelt_out(text))


def remove(db: Database, document_id: int) -> None:
    db.run("DELETE FROM documents WHERE id = ?", document_id)


def mark_indexed(db: Database, folder: str) -> None:
    db.run("UPDATE sessions SET indexed = 1 WHERE folder = ?", folder)


def terms_of(query: str) -> list[str]:
    """Its words and quoted phrases, leaving out those that are only punctuation."""
    pieces = (quoted or word for quoted, word in re.findall(r'"([^"]+)"|(\S+)', query))
    terms = [piece[:_MAX_TERM_LENGTH] for piece in pieces if re.search(r"[^\W_]", piece)]
    return terms[:_MAX_TERMS]


def best(
    db: Database, terms: list[str], filters: Filters, limit: int
) -> list[tuple[str, Document]]:
    """Each session's best document. Without terms, the documents of `filters.file` are."""
    at = "iif(documents.kind = 'title', updated_at, at)"
    is_file = "{0}.kind = 'path' AND substr('/' || replace({0}.key, '\\', '/'), -length(?1)) = ?1"
    file = filters.file and "/" + filters.file.replace("\\", "/").removeprefix("./").lstrip("/")
    keys = cwd_keys(filters.cwd) if filters.cwd else (None, None)
    folder, real_folder = (key and key.rstrip(os.sep) + os.sep for key in keys)
    if terms:
        source = "words CROSS JOIN documents ON documents.id = words.rowid"
        score = "words.rank * iif(documents.kind = 'title', 2, 1)"
        matches = f"""words MATCH ?2 AND (?1 IS NULL OR EXISTS (
            SELECT 1 FROM documents AS edited
            WHERE edited.folder = documents.folder AND {is_file.format("edited")}))"""
    else:
        source, score, matches = "documents", "-at", is_file.format("documents")
    rows = db.rows(
        f"""
        SELECT sessions.id, documents.kind, key, {at}, min({score}) AS score
        FROM {source} CROSS JOIN folders ON number = documents.folder
        CROSS JOIN sessions ON sessions.folder = name
        WHERE {matches} AND problem IS NULL
          AND (?3 IS NULL OR substr(cwd_key || ?4, 1, length(?3)) = ?3
               OR substr(real_cwd_key || ?4, 1, length(?8)) = ?8)
          AND (?5 IS NULL OR {at} / 1000 >= ?5) AND (?6 IS NULL OR {at} / 1000 < ?6)
        GROUP BY number ORDER BY score, updated_at DESC LIMIT ?7
        """,
        file or None,
        " AND ".join(map(_expression, terms)),
        folder or None,
        os.sep,
        filters.after,
        filters.before,
        limit,
        real_folder,
    )
    return [(row[0], Document(*row[1:4])) for row in rows]


def _expression(term: str) -> str:
    """In quotes nothing is an operator. A whole word scores twice, and so outranks a longer one."""
    phrase = '"{}"'.format(_spelt_out(term).replace('"', " "))
    return f"({phrase} OR {phrase}*)" if re.search(r"[^\W\d_]{4}$", term[-4:]) else phrase


def _spelt_out(text: str) -> str:
    """Prepare text for SQLite's tokenizer, which drops the signs of C++ and C#."""
    text = _SIGN_AFTER_NAME.sub(lambda sign: "\ue000" if sign[0] == "#" else "\ue001", text)
    return _BEYOND_ASCII.sub(_spelt_beyond_ascii, text)


def _spelt_beyond_ascii(found: re.Match[str]) -> str:
    return re.sub(_UNSPACED, r" \g<0> ", _UNUSUAL.sub(_as_separator, found[0]))


def _as_separator(found: re.Match[str]) -> str:
    """The tokenizer knows Unicode 6.1, and takes any later emoji or sign for a letter."""
    return found[0] if unicodedata.category(found[0]) in _PARTS_OF_WORDS else " "
