"""What belongs to no turn: metadata, drafts, review marks and the names of attachments."""

from __future__ import annotations

import json
from typing import Any

import agent_sidecar_protocol as wire
from agent_sidecar_protocol.framing import to_json

from .database import Database


def set_metadata(db: Database, key: str, value: str) -> None:
    db.run("INSERT INTO metadata VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2", key, value)


def metadata(db: Database, key: str) -> str | None:
    return db.string("SELECT value FROM metadata WHERE key = ?", key)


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
