"""What belongs to no turn: metadata, drafts, review marks and the names of attachments."""

from __future__ import annotations

import json
from typing import Any

import agent_sidecar_protocol as wire
from agent_sidecar_protocol.framing import to_json

from .database import Database

OWN_PREFIX = "agentSidecar."
"""Begins the metadata keys that the sidecar keeps for itself."""

# The bounds are given as bytes. A key with a lone surrogate is a blob, which sorts after all text,
# so the range is read once for each of the two types.
_RANGE = """
    SELECT key, value FROM metadata
    WHERE key >= +CAST(?1 AS {type}) AND key < +CAST(?2 AS {type})
      AND substr(CAST(key AS BLOB), 1, length(?3)) IS NOT ?3
    ORDER BY key {order} LIMIT ?4
"""


def set_metadata(db: Database, key: str, value: str) -> None:
    query = "INSERT INTO metadata VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2"
    db.finish(query, key, value)


def metadata(db: Database, key: str) -> str | None:
    return db.string("SELECT value FROM metadata WHERE key = ?", key)


def delete_metadata(db: Database, key: str) -> None:
    db.run("DELETE FROM metadata WHERE key = ?", key)


def list_metadata(
    db: Database,
    prefix: str,
    after: str | None,
    before: str | None,
    limit: int | None,
    *,
    descending: bool,
) -> dict[str, str]:
    """The host's keys in a range, in order."""
    low, high = _utf8(prefix), _utf8(prefix) + b"\xff"  # UTF-8 never holds this byte
    if after is not None:
        low = max(low, _utf8(after) + b"\0")
    if before is not None:
        high = min(high, _utf8(before))
    rows = []
    for type in ("TEXT", "BLOB"):
        query = _RANGE.format(type=type, order="DESC" if descending else "ASC")
        rows += db.rows(query, low, high, _utf8(OWN_PREFIX), limit or -1)
    return dict(sorted(rows, reverse=descending)[:limit])


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def set_draft(db: Database, chat: str, draft: Any) -> None:
    if draft is None:
        db.run("DELETE FROM drafts WHERE chat = ?", chat)
    else:
        set_draft_text(db, chat, to_json(draft))


def set_draft_text(db: Database, chat: str, text: str) -> None:
    db.run("REPLACE INTO drafts VALUES (?, ?)", chat, text)


def draft(db: Database, chat: str) -> Any:
    """None also for an adopted draft that is not JSON, as in VS Code."""
    try:
        return json.loads(db.string("SELECT draft FROM drafts WHERE chat = ?", chat) or "null")
    except json.JSONDecodeError:
        return None


def mark_reviewed(db: Database, uri: str, nonce: str) -> None:
    db.run("INSERT INTO reviews (uri, nonce) VALUES (?, ?) ON CONFLICT DO NOTHING", uri, nonce)


def unmark_reviewed(db: Database, uri: str, nonce: str) -> None:
    db.run("DELETE FROM reviews WHERE uri = ? AND nonce = ?", uri, nonce)


def is_reviewed(db: Database, uri: str, nonce: str) -> bool:
    return bool(db.value("SELECT 1 FROM reviews WHERE uri = ? AND nonce = ?", uri, nonce))


def reviewed(db: Database, uri: str | None) -> list[wire.ReviewedFile]:
    if uri is None:
        rows = db.rows("SELECT uri, nonce FROM reviews ORDER BY position")
    else:
        rows = db.rows("SELECT uri, nonce FROM reviews WHERE uri = ? ORDER BY position", uri)
    return [wire.ReviewedFile(uri=uri, nonce=nonce) for uri, nonce in rows]


def name_attachment(db: Database, file: str, name: str) -> None:
    db.run("REPLACE INTO attachment_names VALUES (?, ?)", file, name)


def attachment_names(db: Database) -> dict[str, str]:
    """The host's name for each file whose own name differs from it."""
    return dict(db.rows("SELECT file, name FROM attachment_names"))
