"""Private folders, and changes to them that survive a power cut whole or not at all."""

import errno
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# A file that was written this lately can change again within one tick of its file system's clock.
COARSEST_TIME_NS = 2_000_000_000
DRAFT_PREFIX = ".agent-sidecar-"
_NOT_OFFERED = (errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOTTY, errno.EINVAL)
_NO_WINDOWS_NAMES = (
    r"(?i)^(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[1-9¹²³]) *(\.|$)",  # devices
    r'[\x00-\x1f<>:"|?*\\]',
    r"[. ]$",  # it would be dropped
)


def make_folder(folder: Path, *, durable: bool = True) -> None:
    """Make a folder and its missing parents, each for this user alone."""
    if folder.is_dir():
        return
    make_folder(folder.parent, durable=durable)
    folder.mkdir(mode=0o700, exist_ok=True)
    if durable:
        _sync_name(folder, take_back=folder.rmdir)


def _sync_name(path: Path, take_back: Callable[[], object]) -> None:
    """A name that may not last must not stay: later writes under it would be acknowledged."""
    try:
        sync(path.parent)
    except OSError:
        with suppress(OSError):
            take_back()
        raise


def create_file(path: Path) -> None:
    """Make an empty file for this user alone."""
    path.touch(mode=0o600, exist_ok=False)


def names_in(folder: Path) -> list[str]:
    """An absent folder holds nothing."""
    try:
        return os.listdir(folder)
    except FileNotFoundError:
        return []


def is_allowed_name(name: str) -> bool:
    """Whether a file that is made under this name would have it."""
    return sys.platform != "win32" or not any(re.search(one, name) for one in _NO_WINDOWS_NAMES)


def is_junction(path: Path | os.DirEntry[str] | str) -> bool:
    """Whether it is Windows' own kind of link to a folder, which Python takes for a folder."""
    if sys.platform == "win32":
        with suppress(OSError):
            return os.lstat(path).st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
    return False


def is_link(path: Path) -> bool:
    return path.is_symlink() or is_junction(path)


def walk(
    folder: Path, on_error: Callable[[OSError], object] | None = None
) -> Iterator[tuple[str, list[str], list[str]]]:
    """As `os.walk`, but it enters no junction either."""
    for parent, folders, names in os.walk(folder, onerror=on_error):
        yield parent, folders, names
        folders[:] = [name for name in folders if not is_junction(os.path.join(parent, name))]


def changed_at(status: os.stat_result) -> int:
    """In nanoseconds. What is the time of the last change elsewhere is on Windows that of birth."""
    if sys.platform == "win32":
        return max(status.st_mtime_ns, status.st_ctime_ns)
    return status.st_ctime_ns


def files_under(folder: Path) -> Iterator[Path]:
    """Every regular file at any depth. Links are not followed."""
    for parent, _, names in walk(folder):
        paths = (Path(parent, name) for name in names)
        yield from (path for path in paths if is_regular_file(path))


def size_under(place: Path) -> int:
    """The bytes in a file, or in all the files of a folder. Hard links to one file count once."""
    total, linked = 0, set()
    for path in [place] if is_regular_file(place) else files_under(place):
        with suppress(FileNotFoundError):  # such as a log, which goes with its last connection
            status = path.stat()
            if (identity := (status.st_dev, status.st_ino)) not in linked:
                total += status.st_size
            if status.st_nlink > 1:
                linked.add(identity)
    return total


def is_regular_file(path: Path) -> bool:
    try:
        return stat.S_ISREG(path.lstat().st_mode)
    except (OSError, ValueError):
        return False


def sync(path: Path) -> None:
    """Flush a file, or a folder's list of names.

    Never for a live database: closing any descriptor drops SQLite's locks on that file.
    """
    if sys.platform == "win32" and path.is_dir():
        return  # NTFS journals names itself, and a folder cannot be opened
    with _writable(path):  # Windows flushes only what is open for writing
        descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        sync_descriptor(descriptor)
    finally:
        os.close(descriptor)


def sync_descriptor(descriptor: int) -> None:
    if not flush_drive(descriptor):
        os.fsync(descriptor)


def flush_drive(descriptor: int) -> bool:
    """On macOS, `fsync` stops at the drive's cache. Returns whether it could go further.

    Network shares and some other volumes do not offer that. Any other failure is raised.
    """
    if sys.platform == "darwin":
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return True
        except OSError as error:
            if error.errno not in _NOT_OFFERED:
                raise
    return False


def is_guarded(path: Path) -> bool:
    """Whether it is a read-only file on Windows, which cannot be deleted or replaced as it is."""
    return sys.platform == "win32" and is_regular_file(path) and not os.access(path, os.W_OK)


@contextmanager
def _writable(path: Path) -> Iterator[None]:
    """Lift a file's guard for the block."""
    if not is_guarded(path):
        yield
        return
    path.chmod(stat.S_IWRITE)
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            path.chmod(stat.S_IREAD)


def remove_file(path: Path, *, missing_ok: bool = False) -> None:
    """Even a read-only one, as every object of git's is."""
    with _writable(path):
        path.unlink(missing_ok=missing_ok)


def replace(source: Path, target: Path) -> None:
    """As `os.replace`, even over a read-only file."""
    if is_guarded(target):
        target.chmod(stat.S_IWRITE)
        try:
            os.replace(source, target)
        except OSError:
            target.chmod(stat.S_IREAD)
            raise
    else:
        os.replace(source, target)


def backdate(path: Path) -> None:
    """Make sure that any later write gives a file another time, even where times are coarse."""
    earlier = path.stat().st_mtime_ns - 2 * COARSEST_TIME_NS
    os.utime(path, ns=(earlier, earlier))


def sync_tree(folder: Path) -> None:
    for parent, _, names in reversed(list(walk(folder))):
        for path in filter(is_regular_file, (Path(parent, name) for name in names)):
            sync(path)
        sync(Path(parent))


def move(source: Path, target: Path) -> None:
    """Rename what is already synced, replacing a file at `target`, and make the new name last."""
    make_folder(target.parent)
    replace(source, target)
    sync(target.parent)


def move_to_vacant(source: Path, target: Path) -> None:
    """A `move` that a failure undoes. The caller keeps others from using `target` meanwhile."""
    make_folder(target.parent)
    os.replace(source, target)
    _sync_name(target, take_back=lambda: os.replace(target, source))


def draft_name(token: str | None = None) -> str:
    """For an unfinished file among the user's own. With a token, it can be found after a crash."""
    return f"{DRAFT_PREFIX}{token or os.urandom(8).hex()}.tmp"


def is_draft(name: str) -> bool:
    return name.startswith(DRAFT_PREFIX) and name.endswith(".tmp")


@contextmanager
def new_file(target: Path, draft: Path) -> Iterator[Path]:
    """Make `draft` and yield it to fill; it then becomes `target`, unless that exists by then."""
    create_file(draft)
    try:
        yield draft
        sync(draft)
        try:
            os.link(draft, target)
        except FileExistsError:
            raise
        except OSError:  # no hard links here (FAT, some shares): claim the name, then fill it
            create_file(target)
            os.replace(draft, target)
        sync(target.parent)
    finally:
        draft.unlink(missing_ok=True)


def remove_tree(path: Path) -> None:
    """Remove what can be removed of a folder, file or link; the rest is left for the next sweep."""
    import shutil  # it loads three compressors, which a command that only reads can do without

    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        if not stat.S_ISDIR(path.lstat().st_mode) or is_junction(path):
            remove_file(path)
            return
        path.chmod(0o700)
        for parent, folders, names in walk(path):  # what is read-only has stayed
            for inner in (Path(parent, name) for name in (*folders, *names)):
                if is_guarded(inner) or (not is_link(inner) and inner.is_dir()):
                    inner.chmod(0o700)
        shutil.rmtree(path)
