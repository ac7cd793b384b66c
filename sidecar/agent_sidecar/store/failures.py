"""What SQLite's and the operating system's errors mean to a host."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager

import apsw

from agent_sidecar_protocol import ErrorKind, SidecarError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NOT_ALLOWED = (errno.EROFS, errno.EACCES, errno.EPERM)
# SQLite reports a quota or a file size limit as a failed write, not as a full disk.
_FAILED_TO_GROW = (apsw.SQLITE_IOERR_WRITE, apsw.SQLITE_IOERR_SHMSIZE, apsw.SQLITE_IOERR_TRUNCATE)
# Damage that leaves a schema readable has no code of its own: it shows when our SQL is compiled.
_NOT_OUR_SCHEMA = re.compile("no such (table|column)|has no column named|unsupported file format")


def explain(error: BaseException) -> SidecarError | None:
    """None for what can only be a fault of our own."""
    match error:
        case SidecarError():
            return error
        case apsw.SQLError() if isinstance(error.__context__, apsw.Error):
            # That failure ended the transaction, so there was no savepoint left to roll back to.
            return explain(error.__context__)
        case apsw.CorruptError() | apsw.NotADBError():
            kind = ErrorKind.CORRUPT
        case apsw.SQLError() if _NOT_OUR_SCHEMA.search(str(error)):
            kind = ErrorKind.CORRUPT
        case UnicodeDecodeError():  # SQLite hands out text unchecked, and apsw decodes it strictly
            return SidecarError(ErrorKind.CORRUPT, "stored text is not UTF-8")
        case MemoryError():
            return SidecarError(ErrorKind.TOO_LARGE, "there is not enough memory for the call")
        case apsw.FullError():
            kind = ErrorKind.DISK_FULL
        case apsw.IOError() if getattr(error, "extendedresult", 0) in _FAILED_TO_GROW:
            return SidecarError(ErrorKind.DISK_FULL, "the disk is full, or refused the write")
        case apsw.BusyError() | apsw.LockedError() | apsw.ProtocolError():
            kind = ErrorKind.BUSY
        case apsw.ReadOnlyError() | apsw.PermissionsError():
            kind = ErrorKind.READ_ONLY
        case apsw.TooBigError():
            kind = ErrorKind.TOO_LARGE
        case OSError() if error.errno in _NO_ROOM:
            kind = ErrorKind.DISK_FULL
        case OSError() if error.errno in _NOT_ALLOWED:
            kind = ErrorKind.READ_ONLY
        case OSError() | apsw.IOError() | apsw.CantOpenError():
            kind = ErrorKind.IO_ERROR
        case _:
            return None
    return SidecarError(kind, str(error))


@contextmanager
def as_sidecar_errors() -> Iterator[None]:
    """Raise the block's storage errors as `SidecarError`, for a caller that carries on."""
    try:
        yield
    except (apsw.Error, OSError, UnicodeDecodeError) as error:
        if (known := explain(error)) is None:
            raise
        raise known from error
