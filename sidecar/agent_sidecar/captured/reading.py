"""Bringing a captured session up to date with its agent's transcript."""

import logging
import os
from pathlib import Path

from agent_sidecar_protocol import SidecarError

from ..formats import homes
from ..sessions.storage import Storage
from ..store import bookmarks, captures, children, stand_ins
from ..store.failures import as_sidecar_errors
from ..support.task import UNWATCHED
from . import background

logger = logging.getLogger(__name__)


def catch_up(storage: Storage, session: str) -> None:
    """It does nothing for a session that is not captured, or whose transcript is not there."""
    with storage.data_dir.reading(session) as (db, _):
        capture, bookmark = captures.read(db), bookmarks.read(db, session)
        is_waiting = any(mark.is_on_stand_in(turn) for turn, mark in captures.marks(db, 1).items())
        has_subagents = bool(children.ids(db))  # their files grow while this one stands still
    if not capture or not capture.transcript or not os.path.isfile(path := capture.transcript):
        return
    status = os.stat(path)
    is_read = bookmark and bookmark.stamps.get(path) == homes.stamp_of(path, status)
    if is_read and is_waiting:  # the import may have come before the turn's end
        with storage.writing_quietly(session) as db:
            stand_ins.replace_matched(db)
    if status.st_size and (has_subagents or not is_read):
        from ..formats import reading  # the readers take a while to load

        for warning in reading.one_session(storage, UNWATCHED, Path(path), session).warnings:
            logger.warning("%s", warning)
        background.account_for(storage, session)


def try_to_catch_up(storage: Storage, session: str) -> None:
    """The checkpoints serve without the transcript, so a failure is only logged."""
    try:
        with as_sidecar_errors():
            catch_up(storage, session)
    except SidecarError as error:
        logger.warning("the agent's transcript could not be read: %s", error.message)
