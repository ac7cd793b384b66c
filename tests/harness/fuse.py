"""Kills a sidecar, or fails one of its operations, at an exact step in its changes to files."""

import errno
import os
import signal
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

_CHANGES = {"os.rename", "os.link", "os.symlink", "os.remove", "os.mkdir", "os.rmdir", "os.chmod"}


class Fuse:
    """The test and the sidecar share it through a small file."""

    def __init__(self, path):
        self.path = Path(path)

    @contextmanager
    def lit(self, steps, fault="kill"):
        """Let this many changes pass, and strike before the next. `fault` is `kill` or `error`."""
        self.path.write_text(f"{fault} {steps:06}")
        try:
            yield
        finally:
            self.has_blown = self.path.read_text().endswith("-00001")
            self.path.unlink()

    def obey(self):
        """In the sidecar. The main thread's upkeep and the work in scratch folders do not count."""

        def count(event, arguments):
            if event not in _CHANGES or threading.current_thread() is threading.main_thread():
                return
            paths = [str(one) for one in arguments if isinstance(one, str | Path)]
            if all("/run/" in path or not os.path.isabs(path) for path in paths):
                return
            try:
                with open(self.path, "r+") as file:
                    fault, steps = file.read().split()
                    if int(steps) < 0:
                        return
                    file.seek(0)
                    file.write(f"{fault} {int(steps) - 1:06}")
            except (FileNotFoundError, ValueError):
                return
            if int(steps) == 0:
                if fault == "kill":
                    os.kill(os.getpid(), signal.SIGKILL)
                raise OSError(errno.EIO, os.strerror(errno.EIO))

        sys.addaudithook(count)
