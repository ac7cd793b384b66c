"""Reading opencode's own database, which may be in use, and is never written."""

import json
from collections.abc import Iterator
from typing import Any

from ..database import Database

_SESSIONS = """
    SELECT *, (SELECT count(*) FROM message WHERE session_id = session.id) AS messages, (
        SELECT time_updated FROM message WHERE session_id = session.id
        ORDER BY time_created DESC, id DESC LIMIT 1
    ) AS last_message
    FROM session ORDER BY time_created
"""


def is_opencodes(db: Database) -> bool:
    return all(map(db.has_table, ("session", "message", "part")))


def sessions(db: Database) -> list[dict[str, Any]]:
    """The rows of the sessions, parents first, each with `messages` and `last_message` added."""
    names = [*db.column_names("session"), "messages", "last_message"]
    return [dict(zip(names, row, strict=True)) for row in db.rows(_SESSIONS)]


def message_ids(db: Database, session: str) -> list[str]:
    query = "SELECT id FROM message WHERE session_id = ? ORDER BY time_created, id"
    return db.column(query, session)


def messages(db: Database, ids: list[str]) -> Iterator[dict[str, Any]]:
    """Each as `opencode export` gives it."""
    for message in ids:
        info = _record(message, db.value("SELECT data FROM message WHERE id = ?", message))
        parts = db.rows("SELECT id, data FROM part WHERE message_id = ? ORDER BY id", message)
        yield {"info": info, "parts": [_record(*part) for part in parts]}


def _record(name: str, data: Any) -> dict[str, Any]:
    try:
        return {**json.loads(data, parse_constant=lambda _: None), "id": name}
    except (TypeError, ValueError, RecursionError):
        return {"id": name}
