"""Where a snapshot is kept: a file on this machine, or an object that a local file stands for."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from agent_sidecar_protocol import ErrorKind, SidecarError
from agent_sidecar_protocol.names import is_absolute_path

from ..support import files
from ..support.presence import Presence
from ..support.task import Task

if TYPE_CHECKING:
    from .remote import RemoteFile

_SCHEMES = ("s3://", "gs://", "az://")


@contextmanager
def reading(source: str, task: Task, scratch: Path, max_bytes: int) -> Iterator[Path]:
    """Yield the snapshot as a local file. `max_bytes` bounds a download."""
    if remote := _remote(source, "source"):
        with _temporary(scratch) as copy:
            remote.download(copy, task, max_bytes)
            yield copy
    elif Path(source).is_file():
        yield Path(source)
    else:
        raise SidecarError(ErrorKind.INVALID_PARAMS, f"source: there is no file at {source}")


@contextmanager
def writing(
    presence: Presence, target: str, task: Task, scratch: Path, *, overwrite: bool
) -> Iterator[Path]:
    """Yield an empty, private file to fill; it then becomes `target`, whole or not at all."""
    try:
        if remote := _remote(target, "target"):
            if not overwrite:
                remote.require_absent()
            with _temporary(scratch) as draft:
                yield draft
                remote.upload(draft, task, overwrite=overwrite)
        else:
            with _local_draft(presence, Path(target), overwrite=overwrite) as draft:
                yield draft
    except FileExistsError as error:
        if target != error.filename and str(Path(target)) not in (error.filename, error.filename2):
            raise
        message = f"{target} already exists; set overwrite to replace it"
        raise SidecarError(ErrorKind.ALREADY_EXISTS, message) from None


@contextmanager
def _local_draft(presence: Presence, target: Path, *, overwrite: bool) -> Iterator[Path]:
    if not overwrite and os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, "exists", str(target))
    if target.is_dir() or not target.parent.is_dir():
        message = f"target: {target} must name a file in an existing folder"
        raise SidecarError(ErrorKind.INVALID_PARAMS, message)
    with presence.draft_beside(target) as draft:
        if overwrite:
            files.create_file(draft)
            yield draft
            files.sync(draft)
            files.move(draft, target)
        else:
            with files.new_file(target, draft):
                yield draft


@contextmanager
def _temporary(folder: Path) -> Iterator[Path]:
    files.make_folder(folder, durable=False)
    path = folder / files.draft_name()
    files.create_file(path)
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def _remote(place: str, param: str) -> "RemoteFile | None":
    """None for a local path. A refusal never repeats the place, which may hold a password."""
    if is_absolute_path(place):
        return None
    if not place.startswith(_SCHEMES):
        message = f"{param}: give an absolute path, or a URL that starts with {', '.join(_SCHEMES)}"
        raise SidecarError(ErrorKind.INVALID_PARAMS, message)
    if not (url := re.fullmatch(r"(\w+://[\w.-]+)/([^?#\0]*[^?#\0/])", place, re.ASCII)):
        message = f"{param}: a URL is <scheme>://<bucket>/<key>, with no credentials or query"
        raise SidecarError(ErrorKind.INVALID_PARAMS, message)
    try:
        from .remote import RemoteFile
    except ModuleNotFoundError as error:
        message = "a URL needs the extra `object-store`: install agent-sidecar again with it"
        raise SidecarError(ErrorKind.NOT_SUPPORTED, message) from error
    return RemoteFile(bucket=url[1], key=url[2])
