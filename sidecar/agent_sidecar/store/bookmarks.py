"""How far a session's sources have been imported, kept under a reserved key of its metadata."""

import json
from typing import Any

import attrs

from agent_sidecar_protocol import disk_name

from . import side_data
from .database import Database
from .summary import Summary

KEY = "agentSidecar.importBookmark"
RECEIPT_KEY = "agentSidecar.importReceipt"
"""Of a source that holds a whole session: a digest of each item that came from it."""
INLINE = "\0"
"""In the name of a source: what follows is a subagent whose records lie in its parent's file."""


@attrs.define(kw_only=True)
class Bookmark:
    session: str
    version: int = 0
    """Of the readers that wrote it."""
    stamps: dict[str, str] = attrs.Factory(dict)
    """For each source that was read, a text that differs once the source has changed."""
    source: str | None = None
    """The one that was read last, up to `place`."""
    place: Any = None
    progress: dict[str, Any] = attrs.Factory(dict)
    reader: dict[str, Any] = attrs.Factory(dict)


def read(db: Database, session: str) -> Bookmark | None:
    """None also in a copy of the session that goes by another id."""
    try:
        found = Bookmark(**json.loads(side_data.metadata(db, KEY) or ""))
    except (TypeError, ValueError):
        return None
    return found if found.session == session else None


def write(db: Database, bookmark: Bookmark) -> None:
    side_data.set_metadata(db, KEY, json.dumps(attrs.asdict(bookmark, recurse=False)))


def forget(db: Database) -> None:
    db.run("DELETE FROM metadata WHERE key = ?", KEY)


def session_of(tool: str, own_id: str | None) -> str:
    """Our id for an agent's session. Its own comes first, so that a prefix of it finds ours."""
    return disk_name(f"{own_id}.{tool}".lower())


def is_transcript(session: Summary) -> bool:
    """Whether it came from an agent's transcript. Such an id ends with the agent's name."""
    return session.host is not None and session.id.endswith(f".{session.host}")


def was_imported(db: Database) -> bool:
    """From a transcript or a whole session. It can be asked of a file of any format version."""
    session, host = db.row("SELECT id, host FROM session") or ("", None)
    has_receipt = side_data.metadata(db, RECEIPT_KEY) is not None
    return has_receipt or is_transcript(Summary(id=session, host=host))
