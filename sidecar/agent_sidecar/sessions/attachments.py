"""Attachments are plain files, so that a host can hand their paths to an agent.

A name that cannot be its own file name is recorded in the database before the file is written.
"""

import os
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from agent_sidecar_protocol import ErrorKind, SidecarError, disk_name
from agent_sidecar_protocol.limits import MAX_NAME_LENGTH

from ..store import side_data, summary
from ..support import files
from ..support.layout import ATTACHMENTS
from .storage import Storage


def put(storage: Storage, session: str, name: str, content: bytes) -> None:
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        message = f"params.name: expected 1 to {MAX_NAME_LENGTH} characters"
        raise SidecarError(ErrorKind.INVALID_PARAMS, message)
    path = _find(storage, session, name) or _folder(storage, session) / disk_name(name)
    with storage.data_dir.presence.scratch() as scratch:
        draft = scratch / "attachment"
        files.create_file(draft)
        draft.write_bytes(content)
        files.sync(draft)
        with storage.sessions.transaction(session, write=True) as db:
            summary.touch(db)
            if path.name == disk_name(name) != name:
                side_data.name_attachment(db, path.name, name)
        files.move(draft, path)


def read(storage: Storage, session: str, name: str) -> bytes | None:
    path = _find(storage, session, name)
    return None if path is None else path.read_bytes()


def delete(storage: Storage, session: str, name: str) -> None:
    """Its recorded name stays, since another process may be putting it again at this moment."""
    if path := _find(storage, session, name):
        with storage.sessions.transaction(session, write=True) as db:
            summary.touch(db)
        path.unlink(missing_ok=True)
        files.sync(path.parent)


def by_name(storage: Storage, session: str) -> dict[str, Path]:
    folder = _folder(storage, session)
    paths = list(files.files_under(folder))  # first, since a name is recorded before its file
    with storage.sessions.transaction(session, write=False) as db:
        return named(folder, paths, side_data.attachment_names(db))


def named(folder: Path, paths: Iterable[Path], recorded: dict[str, str]) -> dict[str, Path]:
    """A file with no recorded name goes by its place in the folder."""
    places = {path.relative_to(folder).as_posix(): path for path in paths}
    return {recorded.get(place, place): path for place, path in places.items()}


def _find(storage: Storage, session: str, name: str) -> Path | None:
    folder = _folder(storage, session)
    if files.is_regular_file(path := folder / disk_name(name)):
        return path
    # Perhaps another program's file. The listing decides, so a name can never lead elsewhere.
    if not PureWindowsPath(name).anchor and os.path.lexists(folder / name):
        return by_name(storage, session).get(name)
    return None


def _folder(storage: Storage, session: str) -> Path:
    storage.sessions.require_open(session)
    return storage.data_dir.folder(session) / ATTACHMENTS
