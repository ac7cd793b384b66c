"""Which live process runs a session's turns.

The session's file names it, so taking over is one transaction. Whether it lives is told by a lock.
"""

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..store import summary
from ..store.database import Database
from ..store.summary import Summary
from .storage import Storage


def is_taken(storage: Storage, session: Summary) -> bool:
    """By another live process, or by a claim of this one."""
    if session.id in storage.claims:
        return True
    return storage.data_dir.presence.is_other_live_process(session.owner)


def take(storage: Storage, db: Database, session: str) -> None:
    presence = storage.data_dir.presence
    if presence.is_other_live_process(summary.read(db).owner):
        raise already_claimed(session)
    summary.set_owner(db, presence.token)


def release(storage: Storage, session: str) -> None:
    with storage.sessions.writing(session) as db:
        if summary.read(db).owner == storage.data_dir.presence.token:
            summary.set_owner(db, None)
    storage.claims.pop(session, None)


def already_claimed(session: str) -> SidecarError:
    return SidecarError(ErrorKind.ALREADY_CLAIMED, f"a live process runs session {session!r}")
