"""Background work of an engine that runs for long: idle connections, leftovers and the trash."""

import time

from ..recovery import settling
from ..sessions.storage import Storage

_SWEEP_SECONDS = 3600
_EXPIRY_SECONDS = 60


class PeriodicTasks:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._sweep_at = 0.0
        self._expire_at = time.monotonic() + _EXPIRY_SECONDS

    def tick(self) -> None:
        data_dir = self._storage.data_dir
        self._storage.sessions.close_idle_connections()
        if time.monotonic() >= self._sweep_at:
            self._sweep_at = time.monotonic() + _SWEEP_SECONDS
            settling.settle(self._storage)
            data_dir.presence.sweep()
            if data_dir.trash.exists():
                from ..sessions import trash  # kept out of the start

                trash.expire(data_dir)

    def sandboxes_are_due(self) -> bool:
        """Whether it is time to expire sandboxes. If so, the next time is set."""
        if time.monotonic() < self._expire_at or not self._storage.data_dir.sandbox_file.exists():
            return False
        self._expire_at = time.monotonic() + _EXPIRY_SECONDS
        return True
