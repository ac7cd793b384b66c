"""One process's view of a data directory: what every feature starts from."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..store.database import Database
from .data_dir import DataDir
from .open_sessions import OpenSessions, keeping_saved_states


class Storage:
    def __init__(self, root: Path, host_name: str | None) -> None:
        self.host_name = host_name
        self.data_dir = DataDir(root)
        self.sessions = OpenSessions(self.data_dir)
        self.claims: dict[str, tuple[str, Any]] = {}
        """The id and answer of each claim. Like ownership, a claim ends with the process."""
        self.under_way: set[str] = set()
        """This process's entries in `pending/` that a call is still working on."""
        self.unsettled: set[str] = set()
        """The entries there that could not be settled, and have been reported."""
        self.will_delete: Callable[[str], None] | None = None
        """Tells the host of a session that is about to be deleted, and waits for its answer."""
        self.scanned_at: int | None = None
        """The sessions folder's modification time when the catalogue was last compared with it."""

    @contextmanager
    def writing_quietly(self, session: str) -> Iterator[Database]:
        """A write to a session, open or not, that leaves its time alone: it should not look new."""
        with (
            self.sessions.borrowed(session),
            self.sessions.connection(session) as db,
            db.transaction(write=True),
            keeping_saved_states(self.data_dir.folder(session), db),
        ):
            yield db

    def close(self) -> None:
        self.sessions.close_all()
        self.data_dir.presence.leave()
