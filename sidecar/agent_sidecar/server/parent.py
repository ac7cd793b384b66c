"""Noticing that the host has died, even if some other process still holds our stdin open."""

import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil


class ParentWatch:
    def __init__(self) -> None:
        self._parent = os.getppid()
        self._others: list[psutil.Process] = []
        if sys.platform == "win32":  # where an orphan keeps its parent's id
            self._watch(self._parent)

    def also_watch(self, pid: int | None) -> None:
        if pid and pid != self._parent:
            self._watch(pid)

    def is_gone(self) -> bool:
        return os.getppid() != self._parent or any(map(_has_ended, self._others))

    def _watch(self, pid: int) -> None:
        import psutil

        try:
            self._others.append(psutil.Process(pid))
        except (psutil.Error, ValueError, OverflowError):
            return  # an id from outside our container: the end of stdin will tell


def _has_ended(process: "psutil.Process") -> bool:
    import psutil

    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)
