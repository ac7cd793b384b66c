"""One host's view of a data directory: what every feature starts from."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..store.database import Database
from .data_dir import DataDir
from .open_sessions import OpenSessions

if TYPE_CHECKING:
    from ..sandboxes.lifecycle import Sandboxes
    from ..sandboxes.provider import Provider
    from .changes import Watcher


class Host:
    def __init__(self, root: Path, name: str | None) -> None:
        self.name = name
        self.data_dir = DataDir(root)
        self.sessions = OpenSessions(self.data_dir)
        self.kept_by: dict[str, int] = {}
        """For each session, the number of the last call that made or opened it."""
        self.claims: dict[str, tuple[str, Any]] = {}
        """The id and answer of each claim. Like ownership, a claim ends with the process."""
        self.under_way: set[str] = set()
        """This process's entries in `pending/` that a call is still working on."""
        self.unsettled: set[str] = set()
        """The entries there that could not be settled, and have been reported."""
        self.will_delete: Callable[[str], None] | None = None
        """Tells the host of a session that is about to be deleted, and waits for its answer."""
        self.watcher: Watcher | None = None
        self.scanned_at: int | None = None
        """The sessions folder's modification time when the catalogue was last compared with it."""
        self.providers: dict[str, Provider] = {}
        """The host's own sandbox providers."""
        self._sandboxes: Sandboxes | None = None
        self._lock = threading.Lock()

    @property
    def sandboxes(self) -> "Sandboxes":
        """Loaded when first needed, as most hosts have none."""
        from ..sandboxes.lifecycle import Sandboxes

        with self._lock:
            if self._sandboxes is None:
                place = self.data_dir
                self._sandboxes = Sandboxes(
                    place.sandbox_file, place.root, place.presence, self.providers
                )
            return self._sandboxes

    @contextmanager
    def amending(self, session: str) -> Iterator[Database]:
        """A write to a session, open or not, that leaves its time alone: it should not look new."""
        with (
            self.sessions.borrowed(session),
            self.sessions.connection(session) as db,
            db.transaction(write=True),
        ):
            yield db

    def close(self) -> None:
        if self._sandboxes:
            self._sandboxes.close()
        if self.watcher:
            self.watcher.stop()
        self.sessions.close_all()
        self.data_dir.presence.leave()
