"""Landing sessions, folders and changes to the user's files as one step.

All is staged in one folder, which then becomes an entry of `pending/`:

    landing.json    what is to land; an entry without it is only litter
    files/*.db      the changes to the user's folders, in the form of saved states
    sessions/<name> the sessions, and in replaced/<name> what they have replaced
    swapping.json   the renames, while they are being made; afterwards it is called `landed`

The user's files change first, then come the renames. Until the deciding one is made, a failure or a
kill rolls everything back.
"""

import json
import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import attrs

from agent_sidecar_protocol import SidecarError, disk_name
from agent_sidecar_protocol.converter import converter

from ..sessions import preserving, trash
from ..sessions.data_dir import SWAPPING
from ..sessions.storage import Storage
from ..store.failures import as_sidecar_errors
from ..support import files
from ..support.layout import ATTACHMENT_LINKS, ATTACHMENTS, DATABASE
from ..workspace import replacing
from ..workspace.plan import MissingWorkspace
from . import pending

logger = logging.getLogger(__name__)

_PLAN, _LANDED = "landing.json", "landed"
# All else in a session's folder stays where it is: a host's own files, and saved states.
_REPLACED = (DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm", ATTACHMENTS, ATTACHMENT_LINKS)

_Rename = tuple[Path, Path]


@attrs.frozen
class Landing:
    sessions: list[str] = attrs.Factory(list)
    """The ids of those that are staged in `sessions/`."""
    inside: dict[str, str] = attrs.Factory(dict)
    """What else is staged, and its place in the data directory. Both paths are relative."""
    outside: dict[str, str] = attrs.Factory(dict)
    """Folders that are staged beside their destinations. Both paths are absolute."""
    saved_state: list[str] = attrs.Factory(list)
    """Those of `inside` that hold the user's files as they were."""


def land(storage: Storage, staging: Path, landing: Landing, check: Callable[[], None]) -> None:
    """`check` runs at the last moment, when no other process can open or make the sessions."""
    for session in filter(storage.data_dir.exists, landing.sessions):
        if preserving.saved_states(folder := storage.data_dir.folder(session)):
            with storage.writing_quietly(session):
                preserving.everything(folder)
    _write(staging / _PLAN, converter.unstructure(landing))
    folders = [disk_name(session) for session in landing.sessions]
    for name in folders:
        files.make_folder(staging / "replaced" / name, durable=False)
    files.sync_tree(staging)
    files.make_folder(storage.data_dir.sessions)
    with pending.under_way(storage, staging.name) as entry:
        try:
            files.move(staging, entry)
            for saved in _saved_files(entry):
                replacing.apply(saved)
            with (
                storage.sessions.paused(landing.sessions),
                storage.data_dir.presence.changing(*folders),
            ):
                check()
                _swap(storage, entry, landing)
        finally:
            try:
                with as_sidecar_errors():
                    settle(storage, entry)
            except SidecarError as error:  # the next call tries again
                logger.warning("a snapshot's landing is not settled yet: %s", error)


def settle(storage: Storage, entry: Path) -> None:
    """Finish a landing that was decided, roll back any other, and remove its entry."""
    if (entry / _PLAN).exists():
        landing = converter.structure(json.loads((entry / _PLAN).read_bytes()), Landing)
        if (entry / SWAPPING).exists():
            with storage.data_dir.presence.changing(*map(disk_name, landing.sessions)):
                _settle_swap(storage, entry, landing)
        if (entry / _LANDED).exists():
            _tidy(storage, entry)
        else:
            _roll_back_files(storage, entry, landing)
        for draft in landing.outside:
            files.remove_tree(Path(draft))
        (entry / _PLAN).unlink()
        files.sync(entry)
    files.remove_tree(entry)


def _swap(storage: Storage, entry: Path, landing: Landing) -> None:
    root = storage.data_dir.root
    renames = [(entry / staged, root / place) for staged, place in landing.inside.items()]
    for name in map(disk_name, landing.sessions):
        live, staged = storage.data_dir.sessions / name, entry / "sessions" / name
        replaced = entry / "replaced" / name
        if live.is_dir():
            renames += ((live / part, replaced / part) for part in _REPLACED)
            renames += ((staged / part, live / part) for part in reversed(_REPLACED))
        else:
            renames.append((staged, live))
    renames += ((Path(draft), Path(place)) for draft, place in landing.outside.items())
    renames = [(source, target) for source, target in renames if os.path.lexists(source)]
    # Relative where they can be, so that they hold when the data directory is moved.
    recorded = [
        [str(p.relative_to(root) if p.is_relative_to(root) else p) for p in r] for r in renames
    ]
    _write(entry / SWAPPING, recorded)
    try:
        for source, target in renames:
            _rename(source, target)
        files.move(entry / SWAPPING, entry / _LANDED)
    except BaseException:
        with suppress(FileNotFoundError):
            os.replace(entry / _LANDED, entry / SWAPPING)
        _swap_back(entry, renames)
        raise


def _settle_swap(storage: Storage, entry: Path, landing: Landing) -> None:
    """The first rename to a folder of the user's decides, as they may have begun to work there."""
    root = storage.data_dir.root
    recorded = json.loads((entry / SWAPPING).read_bytes())
    renames = [(root / source, root / target) for source, target in recorded]
    deciding = renames[-max(len(landing.outside), 1) :]
    if not _is_made(*deciding[0]):
        return _swap_back(entry, renames)
    for source, target in deciding[1:]:
        if os.path.lexists(source):
            _rename(source, target)
    return files.move(entry / SWAPPING, entry / _LANDED)


def _swap_back(entry: Path, renames: list[_Rename]) -> None:
    for source, target in reversed(renames):
        if _is_made(source, target):
            _rename(target, source)
    (entry / SWAPPING).unlink()
    files.sync(entry)


def _is_made(source: Path, target: Path) -> bool:
    return os.path.lexists(target) and not os.path.lexists(source)


def _rename(source: Path, target: Path) -> None:
    if sys.platform == "win32" and target.is_dir():
        target.rmdir()  # a destination may be an empty folder, which other systems replace
    files.move(source, target)
    files.sync(source.parent)


def _tidy(storage: Storage, entry: Path) -> None:
    for saved in _saved_files(entry):
        with suppress(MissingWorkspace):
            replacing.finish(saved)
    for name in files.names_in(entry / "replaced"):
        if files.names_in(replaced := entry / "replaced" / name):
            trash.throw_away(storage.data_dir, replaced)


def _roll_back_files(storage: Storage, entry: Path, landing: Landing) -> None:
    left = _saved_files(entry)
    for saved in left[::-1]:
        with suppress(MissingWorkspace):
            if replacing.roll_back(saved):
                left.remove(saved)
    if left:
        for staged in landing.saved_state:
            if (entry / staged).exists():
                files.move(entry / staged, kept := storage.data_dir.root / landing.inside[staged])
                logger.warning(
                    "files were changed during a checkout that did not finish, and stay so;"
                    " snapshot/undoCheckout of %s brings back what was there before",
                    kept.stem,
                )


def _saved_files(entry: Path) -> list[Path]:
    return sorted((entry / "files").glob("*.db"))


def _write(path: Path, value: object) -> None:
    with files.new_file(path, path.with_name(files.draft_name())) as draft:
        draft.write_text(json.dumps(value), "ascii")
