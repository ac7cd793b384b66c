"""Copies that share their original's blocks on disk, where the file system can do that."""

import shutil
import subprocess
import sys
from pathlib import Path

_CLONE = "import sys, reflink_copy; reflink_copy.reflink(*sys.argv[1:])"


def clone_or_copy(source: Path, target: Path) -> None:
    """Never for a live database: closing any descriptor drops SQLite's locks on that file."""
    if not _clone(source, target):
        shutil.copyfile(source, target)
    target.chmod(0o600)


def works_in(folder: Path) -> bool:
    """Try it, in a folder that no one else uses."""
    source, target = folder / "clone-source", folder / "clone-target"
    try:
        source.write_bytes(b"\0")
        return _clone(source, target)
    finally:
        source.unlink(missing_ok=True)
        target.unlink(missing_ok=True)


def clone_locked(source: Path, target: Path) -> bool:
    """Clone in a child process, so that this one keeps its locks on `source`. Says if it worked."""
    command = [sys.executable, "-P", "-c", _CLONE, str(source), str(target)]
    try:
        subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        target.unlink(missing_ok=True)
        return False
    target.chmod(0o600)
    return True


def _clone(source: Path, target: Path) -> bool:
    from reflink_copy import reflink  # few forks need it

    try:
        reflink(source, target)
    except OSError:
        return False
    return True
