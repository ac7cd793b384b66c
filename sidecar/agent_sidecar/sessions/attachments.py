"""Attachments are plain files, so that a host can hand their paths to an agent.

A name that cannot be its own file name is recorded in the database before the file is written.
Such a file has lost its ending, so a host that asks for its path gets a hard link that has it.
"""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from agent_sidecar_protocol import ErrorKind, SidecarError, disk_name
from agent_sidecar_protocol.limits import MAX_NAME_LENGTH

from ..store import side_data, summary
from ..support import files
from ..support.layout import ATTACHMENT_LINKS, ATTACHMENTS
from .storage import Storage

_ENDING = re.compile(r"(\.[A-Za-z0-9_+-]{1,16}){0,2}\Z")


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
    if (link := _link(storage, session, name, path)) and link.exists():
        _point(storage, link, path)


def usable_path(storage: Storage, session: str, name: str) -> Path | None:
    if (path := _find(storage, session, name)) and (link := _link(storage, session, name, path)):
        _point(storage, link, path)
        return link
    return path


def read(storage: Storage, session: str, name: str) -> bytes | None:
    path = _find(storage, session, name)
    return None if path is None else path.read_bytes()


def delete(storage: Storage, session: str, name: str) -> None:
    """Its recorded name stays, since another process may be putting it again at this moment."""
    if path := _find(storage, session, name):
        with storage.sessions.transaction(session, write=True) as db:
            summary.touch(db)
        if (link := _link(storage, session, name, path)) and link.exists():
            link.unlink(missing_ok=True)
            files.sync(link.parent)
        files.remove_file(path, missing_ok=True)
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


def _link(storage: Storage, session: str, name: str, path: Path) -> Path | None:
    """Where its second name belongs, if it needs one."""
    if (ending := _ENDING.search(name)) is None or path.name.endswith(ending[0]):
        return None
    return storage.data_dir.folder(session) / ATTACHMENT_LINKS / f"{path.name}{ending[0]}"


def _point(storage: Storage, link: Path, path: Path) -> None:
    """It looks again afterwards, since another process may be replacing the file."""
    while not (link.exists() and link.samefile(path)):
        with storage.data_dir.presence.scratch() as scratch:
            draft = scratch / "attachment"
            try:
                os.link(path, draft)
            except OSError:  # a file system without hard links
                shutil.copy(path, draft)
                files.sync(draft)
                files.move(draft, link)
                return
            files.move(draft, link)


def _folder(storage: Storage, session: str) -> Path:
    storage.sessions.require_open(session)
    return storage.data_dir.folder(session) / ATTACHMENTS
