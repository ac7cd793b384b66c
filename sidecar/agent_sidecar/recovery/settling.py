"""Settling what a dead process left half done, before any call can see it."""

from ..sessions.opening import settle_rewind
from ..sessions.storage import Storage
from ..support import files, layout, locks
from . import pending


def settle(storage: Storage) -> None:
    """What cannot be settled yet is reported once, and tried again by later calls."""
    data_dir = storage.data_dir
    if not pending.abandoned(storage) and not files.names_in(data_dir.old_journal):
        return
    from . import (
        landing,
        old_journal,  # most processes never need them
    )

    with locks.locked(layout.LOCKS.at(data_dir.root) / "journal"):
        for name in files.names_in(data_dir.old_journal):
            with pending.reporting(storage, name):
                old_journal.finish(storage, data_dir.old_journal / name)
        for name in pending.abandoned(storage):
            with pending.reporting(storage, name):
                if (entry := data_dir.pending / name).is_dir():
                    landing.settle(storage, entry)
                else:
                    settle_rewind(data_dir.sessions / name.partition(".")[2])
                    entry.unlink(missing_ok=True)
