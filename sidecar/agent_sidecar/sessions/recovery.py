"""Settling what a dead process left half done, before any call can see it.

Each rewind or landing that is under way has an entry `pending/<process token>.<name>`. A rewind's
is an empty file, named for its session's folder; a landing's is a folder. The code that settles
them is loaded only when there is one.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agent_sidecar_protocol import SidecarError

from ..store.failures import explained
from ..support import files, locks
from .data_dir import UNDO, UNDO_MARKER
from .host import Host

logger = logging.getLogger(__name__)


def may_be_needed(host: Host) -> bool:
    """Cheap enough to ask before every write."""
    try:
        names = os.listdir(host.data_dir.pending)
    except OSError:  # the call itself will report a data directory that cannot be read
        return False
    return bool(names) and not {*names} <= host.under_way | host.unsettled


def settle(host: Host) -> None:
    """What cannot be settled yet is reported once, and tried again by later calls."""
    data_dir = host.data_dir
    if not _abandoned(host) and not files.names_in(data_dir.old_journal):
        return
    from . import landing, old_journal

    with locks.locked(data_dir.root / "run" / "locks" / "journal"):
        for name in files.names_in(data_dir.old_journal):
            with _reporting(host, name):
                old_journal.finish(host, data_dir.old_journal / name)
        for name in _abandoned(host):
            with _reporting(host, name):
                if (entry := data_dir.pending / name).is_dir():
                    landing.settle(host, entry)
                else:
                    _settle_rewind(data_dir.sessions / name.partition(".")[2])
                    entry.unlink(missing_ok=True)


def settle_session(folder: Path) -> None:
    """For a marker that no entry points to, as in a session that was brought here by hand."""
    try:
        with explained():
            _settle_rewind(folder)
    except SidecarError as error:  # the session must still open; the next try may do better
        logger.warning("an interrupted rewind could not be undone yet (%s)", error.kind)


@contextmanager
def under_way(host: Host, name: str) -> Iterator[Path]:
    """Yield the path of an entry, which the block makes, and which no one settles meanwhile."""
    entry = host.data_dir.pending / f"{host.data_dir.presence.token}.{name}"
    files.make_folder(entry.parent)
    host.under_way.add(entry.name)
    try:
        yield entry
    finally:
        host.under_way.discard(entry.name)


@contextmanager
def rewinding(host: Host, folder: Path) -> Iterator[None]:
    """Around a transaction that changes files. At its end they are rolled back, or tidied up."""
    with under_way(host, folder.name) as entry:
        entry.touch(0o600)
        try:
            files.sync(entry.parent)
            yield
        finally:
            with _reporting(host, entry.name):
                _settle_rewind(folder)
                entry.unlink(missing_ok=True)


def _settle_rewind(folder: Path) -> None:
    if any(name.endswith(UNDO_MARKER) for name in files.names_in(folder / UNDO)):
        from . import undo

        undo.settle_folder(folder)


def _abandoned(host: Host) -> list[str]:
    names = set(files.names_in(host.data_dir.pending)) - host.under_way
    presence = host.data_dir.presence
    return sorted(n for n in names if not presence.is_other_live_process(n.partition(".")[0]))


@contextmanager
def _reporting(host: Host, name: str) -> Iterator[None]:
    try:
        with explained():
            yield
        host.unsettled.discard(name)
    except SidecarError as error:
        if name not in host.unsettled:
            host.unsettled.add(name)
            logger.warning("an interrupted change of files is not settled yet: %s", error)
