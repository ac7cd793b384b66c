"""The entries of `pending/`, by which a change of files that a kill cut short can be found.

Each rewind or landing that is under way has an entry `pending/<process token>.<name>`. A rewind's
is an empty file, named for its session's folder; a landing's is a folder.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agent_sidecar_protocol import SidecarError

from ..sessions.opening import settle_rewind
from ..sessions.storage import Storage
from ..store.failures import as_sidecar_errors
from ..support import files

logger = logging.getLogger(__name__)


def may_need_settling(storage: Storage) -> bool:
    """Cheap enough to ask before every write."""
    folder = str(storage.data_dir.pending)
    try:
        # Most data directories lack the folder, and raising an error takes longer than asking.
        names = os.listdir(folder) if os.access(folder, os.F_OK) else []
    except OSError:  # the call itself will report a data directory that cannot be read
        return False
    return bool(names) and not {*names} <= storage.under_way | storage.unsettled


@contextmanager
def under_way(storage: Storage, name: str) -> Iterator[Path]:
    """Yield the path of an entry, which the block makes, and which no one settles meanwhile."""
    entry = storage.data_dir.pending / f"{storage.data_dir.presence.token}.{name}"
    files.make_folder(entry.parent)
    storage.under_way.add(entry.name)
    try:
        yield entry
    finally:
        storage.under_way.discard(entry.name)


@contextmanager
def rewinding(storage: Storage, folder: Path) -> Iterator[None]:
    """Around a transaction that changes files. At its end they are rolled back, or tidied up."""
    with under_way(storage, folder.name) as entry:
        entry.touch(0o600)
        try:
            files.sync(entry.parent)
            yield
        finally:
            with reporting(storage, entry.name):
                settle_rewind(folder)
                entry.unlink(missing_ok=True)


def abandoned(storage: Storage) -> list[str]:
    names = set(files.names_in(storage.data_dir.pending)) - storage.under_way
    presence = storage.data_dir.presence
    return sorted(n for n in names if not presence.is_other_live_process(n.partition(".")[0]))


@contextmanager
def reporting(storage: Storage, name: str) -> Iterator[None]:
    try:
        with as_sidecar_errors():
            yield
        storage.unsettled.discard(name)
    except SidecarError as error:
        if name not in storage.unsettled:
            storage.unsettled.add(name)
            logger.warning("an interrupted change of files is not settled yet: %s", error)
