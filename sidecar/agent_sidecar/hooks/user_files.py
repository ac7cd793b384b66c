"""Writing a file of the user's, so that its links, mode and owner stay."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

from ..support import files


def read(path: Path) -> str | None:
    """None if there is no such file. Raises ValueError unless it is UTF-8."""
    try:
        return path.read_bytes().decode()
    except (FileNotFoundError, NotADirectoryError):
        return None


def write(path: Path, data: bytes) -> None:
    target = real(path)
    status = target.stat() if target.exists() else None
    if status and not (status.st_mode & stat.S_IWUSR and os.access(target, os.W_OK)):
        raise PermissionError("it is read-only")
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(files.draft_name())
    try:
        draft.touch(mode=0o600 if status else 0o666, exist_ok=False)
        draft.write_bytes(data)
        if status and status.st_nlink > 1:
            draft.unlink()  # it has shown that there is room
            _write_in_place(target, data)
            return
        files.sync(draft)
        if status:
            if sys.platform != "win32":
                with suppress(PermissionError):
                    os.chown(draft, status.st_uid, status.st_gid)
            draft.chmod(stat.S_IMODE(status.st_mode))
        files.move(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def missing_folders(path: Path) -> list[str]:
    """Those that `write` would make, innermost first."""
    return [str(folder) for folder in real(path).parents if not folder.exists()]


def remove_if_empty(folders: list[str]) -> None:
    for folder in folders:
        with suppress(OSError):
            os.rmdir(folder)


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _write_in_place(target: Path, data: bytes) -> None:
    """A rename would part the file from its other hard links."""
    with target.open("r+b") as file:
        file.write(data)
        file.truncate()
        file.flush()
        files.sync_descriptor(file.fileno())
