"""Freeing the checkpoints of captured sessions that no one has used for a while."""

import logging

import attrs

from agent_sidecar_protocol import SidecarError, disk_name

from ..sessions import cataloguing, checkpoint_refs
from ..sessions.storage import Storage
from ..store import captures, catalogue, checkpoints
from ..store.bookmarks import is_transcript
from ..store.failures import as_sidecar_errors
from ..support import clock
from ..support.layout import CAPTURE_LIFETIME

logger = logging.getLogger(__name__)

_FREED = f"it was freed after {CAPTURE_LIFETIME.days} days"


def free_old(storage: Storage) -> None:
    """Their conversation and stored edits stay."""
    cutoff = clock.now() - int(CAPTURE_LIFETIME.total_seconds()) * 1_000_000
    found = (entry.summary for entry in cataloguing.query(storage, catalogue.everything))
    for session in (one.id for one in found if is_transcript(one) and one.updated_at < cutoff):
        try:
            with as_sidecar_errors():
                _free(storage, session, cutoff)
        except SidecarError as error:
            logger.warning("the checkpoints of %s are kept: %s", session, error.message)


def _free(storage: Storage, session: str, cutoff: int) -> None:
    with storage.data_dir.reading(session) as (db, _):
        rows = checkpoints.list_all(db) if captures.read(db) else []
    if not rows or not all(row.is_private and row.created_at < cutoff for row in rows):
        return
    # The refs go first: after a kill the rows still name them, and the next run finishes.
    checkpoint_refs.release(storage.data_dir.root, disk_name(session), rows, ())
    with storage.writing_quietly(session) as db:
        checkpoints.forget(db, rows)
        for turn, mark in captures.marks(db).items():
            if mark.at < cutoff:
                captures.set_mark(db, turn, attrs.evolve(mark, missed=mark.missed or _FREED))
