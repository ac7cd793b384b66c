"""The state that an engine's calls share. A feature's code is loaded when it is first used."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING

from agent_sidecar_protocol import Notice

from ..sessions.storage import Storage
from .failed_writes import FailedWrites

if TYPE_CHECKING:
    from ..sandboxes.lifecycle import Sandboxes
    from ..sandboxes.provider import Provider
    from .subscriptions import Watcher


class EngineState:
    def __init__(
        self, storage: Storage, failed_writes: FailedWrites, announce: Callable[[Notice], None]
    ) -> None:
        self.storage = storage
        self.failed_writes = failed_writes
        self.kept_by: dict[str, int] = {}
        """For each session, the number of the last call that made or opened it."""
        self.providers: dict[str, Provider] = {}
        """The host's own sandbox providers."""
        self.ask_will_delete: Callable[[str], Future[object]] | None = None
        """Sends `session/willDelete`, if the host answers it."""
        self._announce = announce
        self._sandboxes: Sandboxes | None = None
        self._watcher: Watcher | None = None
        self._lock = threading.Lock()

    @property
    def sandboxes(self) -> "Sandboxes":
        from ..sandboxes.lifecycle import Sandboxes

        with self._lock:
            if self._sandboxes is None:
                place = self.storage.data_dir
                self._sandboxes = Sandboxes(
                    place.sandbox_file, place.root, place.presence, self.providers
                )
            return self._sandboxes

    @property
    def watcher(self) -> "Watcher":
        from .subscriptions import Watcher

        with self._lock:
            self._watcher = self._watcher or Watcher(self.storage, self._announce)
            return self._watcher

    def close(self) -> None:
        if self._sandboxes:
            self._sandboxes.close()
        if self._watcher:
            self._watcher.stop()
        self.storage.close()
