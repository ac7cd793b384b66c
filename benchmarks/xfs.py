"""An XFS image, which can clone files, mounted in a namespace of its own."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

_IMAGE_BYTES = 2**31  # it is sparse
_MOUNT_AND_WAIT = 'mount -o loop "$1" "$2" && echo mounted && exec cat'


class Unavailable(Exception):
    """This machine cannot make or mount the image. The message says why."""


@dataclass(frozen=True)
class Disk:
    path: Path
    """Where it is for a command that begins with `launcher`."""
    holder: int

    @property
    def launcher(self) -> list[str]:
        return ["nsenter", f"--mount=/proc/{self.holder}/ns/mnt"]

    def from_outside(self, path: Path) -> Path:
        """For plain reads. SQLite would resolve the link, and miss the file."""
        return Path(f"/proc/{self.holder}/root{path}")

    def used(self) -> int:
        """The bytes that `df` gives. XFS frees removed files later, so first wait for that."""
        subprocess.run([*self.launcher, "xfs_spaceman", "-c", "prealloc -s", self.path], check=True)
        status = os.statvfs(self.from_outside(self.path))
        return (status.f_blocks - status.f_bfree) * status.f_frsize


@contextmanager
def mounted(folder: Path) -> Iterator[Disk]:
    for program in "mkfs.xfs", "xfs_spaceman", "unshare", "nsenter":
        if not shutil.which(program):
            raise Unavailable(f"{program} is not installed")
    image, path = folder / "image", folder / "mounted"
    path.mkdir(parents=True)
    try:
        with image.open("xb") as file:
            file.truncate(_IMAGE_BYTES)
        subprocess.run(["mkfs.xfs", "-q", "-m", "reflink=1", image], check=True)
        command = ["unshare", "--mount", "sh", "-c", _MOUNT_AND_WAIT, "sh", image, path]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as holder:
            if not holder.stdout.readline():
                raise Unavailable(f"the image cannot be mounted: {holder.stderr.read().strip()}")
            yield Disk(path, holder.pid)
    finally:
        image.unlink(missing_ok=True)
