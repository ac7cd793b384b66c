"""A little disk that is set aside, since even a deletion must first make a few folders."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from . import files, layout

_BYTES = 128 * 1024


def set_aside(root: Path) -> None:
    """Unless it is there, or the disk can hardly spare it."""
    path = layout.RESERVE.at(root)
    with suppress(OSError):
        if not path.exists() and _free_bytes(root) > 8 * _BYTES:
            files.make_folder(path.parent, durable=False)
            files.create_file(path)
            if hasattr(os, "posix_fallocate"):  # a file system may compress written zeros away
                with path.open("r+b") as file:
                    os.posix_fallocate(file.fileno(), 0, _BYTES)
            else:
                path.write_bytes(bytes(_BYTES))


@contextmanager
def drawn_on(root: Path) -> Iterator[None]:
    """On a full disk, give the block the reserve. Without one the catalogue goes: it is derived."""
    was_full = False
    catalogues = root.glob(layout.OLD_CATALOGUES.pattern)
    with suppress(OSError):
        for path in (layout.RESERVE.at(root), *sorted(catalogues)):
            if _free_bytes(root) >= _BYTES // 2:
                break
            was_full = True
            path.unlink(missing_ok=True)
    yield
    if was_full:
        set_aside(root)


def _free_bytes(root: Path) -> int:
    import shutil  # kept out of the start

    return shutil.disk_usage(root).free
