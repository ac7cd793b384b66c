"""When a session was last at work. A rename, a draft or being forked is a write, but no work."""

from .database import Database

# An undo id starts with its time, which is what the cast reads.
_TIMES = """SELECT
    (SELECT at FROM events WHERE +type != 'session_fork' ORDER BY sequence DESC LIMIT 1),
    (SELECT created_at FROM checkpoints ORDER BY number DESC LIMIT 1),
    (SELECT CAST(last_undo AS INTEGER) FROM session)
"""


def last_time(db: Database) -> int | None:
    """Of its last event, checkpoint or rewind."""
    [times] = db.rows(_TIMES)
    return max((at for at in times if at is not None), default=None)
