"""Reading a content that a host gave by its path."""

import os
import stat

from agent_sidecar_protocol import ErrorKind, SidecarError
from agent_sidecar_protocol.limits import MAX_CONTENT_BYTES

from . import layout

# Closing any descriptor of a live database would drop this process's locks on it.
_DATABASES = {
    name + suffix
    for name in (layout.DATABASE, layout.CATALOGUE.pattern, layout.SANDBOX_RECORDS.pattern)
    for suffix in layout.SQLITE_SUFFIXES
}


def content(
    param: str, given: bytes | None, path: str | None, room: int = MAX_CONTENT_BYTES
) -> bytes | None:
    """What a call has as `param`, or else in the file that it names as `<param>From`."""
    if path is None:
        return given
    if given is not None:
        raise SidecarError(ErrorKind.CONFLICTING_OPTIONS, f"give {param} or {param}From, not both")
    try:
        return _read(path, room)
    except SidecarError as error:
        raise SidecarError(error.kind, f"params.{param}From: {path} {error.message}") from None
    except OSError as error:
        message = f"params.{param}From: {path} cannot be read: {error.strerror}"
        raise SidecarError(ErrorKind.IO_ERROR, message) from None


def _read(path: str, room: int) -> bytes:
    if os.path.basename(os.path.realpath(path)).lower() in _DATABASES:
        raise SidecarError(ErrorKind.INVALID_PARAMS, "may be a live database: send a copy")
    before = os.stat(path)
    if not stat.S_ISREG(before.st_mode):
        raise SidecarError(ErrorKind.INVALID_PARAMS, "is not a regular file")
    if before.st_size > room:
        message = f"is too large: one call's contents may take {MAX_CONTENT_BYTES:,} bytes"
        raise SidecarError(ErrorKind.TOO_LARGE, message)
    with open(path, "rb", opener=_without_waiting) as file:
        data = file.read(before.st_size + 1) or b""
    if len(data) != before.st_size or _version(os.stat(path)) != _version(before):
        raise SidecarError(ErrorKind.CONFLICT, "changed while it was read")
    return data


def _without_waiting(path: str, flags: int) -> int:
    """A FIFO may have taken the file's place just now."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def _version(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
