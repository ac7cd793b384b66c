"""Finding messages by their role, without reading any."""

from .database import Database
from .events import END


def prompt_after(db: Database, sequence: int) -> int | None:
    """The number of the next message of the user's."""
    query = (
        "SELECT sequence FROM events WHERE role = 'user' AND sequence > ? AND NOT abandoned"
        " ORDER BY 1 LIMIT 1"
    )
    found: int | None = db.value(query, sequence)
    return found


def prompt_before(db: Database, sequence: int = END) -> int | None:
    query = (
        "SELECT sequence FROM events WHERE role = 'user' AND sequence < ? AND NOT abandoned"
        " ORDER BY 1 DESC LIMIT 1"
    )
    found: int | None = db.value(query, sequence)
    return found


def of_others(db: Database, after: int) -> list[int]:
    """The messages that are neither the user's nor the assistant's, in order."""
    query = (
        "SELECT sequence FROM events WHERE type = 'message' AND role IS NULL AND sequence > ?"
        " AND NOT abandoned ORDER BY 1"
    )
    return db.column(query, after)
