"""Which sessions an agent may see: by default, those of the project that it was started in."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import agent_sidecar_protocol as wire
from agent_sidecar_protocol.limits import MAX_PAGE_SIZE

from ..support.wording import listed

if TYPE_CHECKING:
    from ..engine.in_process import InProcess


class Refused(Exception):
    """The model asked for something that cannot be given, and can ask differently."""


class Scope(NamedTuple):
    folder: Path | None
    """None stands for every session."""
    takes_subfolders: bool = True

    @classmethod
    def around(cls, start: Path) -> Self:
        """The repository that holds `start`, or else that folder. A home is not one project."""
        home = Path.home().resolve()
        if home.is_relative_to(start):
            return cls(start, takes_subfolders=False)
        above = (one for one in (start, *start.parents) if not home.is_relative_to(one))
        return cls(next((one for one in above if os.path.lexists(one / ".git")), start))

    def holds(self, cwd: str | None) -> bool:
        if self.folder is None:
            return True
        if cwd is None:
            return False
        path = Path(cwd)
        return path.is_relative_to(self.folder) if self.takes_subfolders else path == self.folder

    def sessions(self, sidecar: InProcess) -> Iterator[wire.SessionInfo]:
        """The last written first."""
        cursor = None
        while True:
            request = wire.ListSessions(limit=MAX_PAGE_SIZE, cursor=cursor, hide_empty=True)
            page = sidecar.call(request)
            yield from (info for info in page.sessions if self.holds(info.cwd))
            if (cursor := page.next_cursor) is None:
                return

    def find(self, sidecar: InProcess, typed: str) -> wire.SessionInfo:
        """A session of another project is refused just as one that does not exist is."""
        found = []
        for info in self.sessions(sidecar) if typed else ():
            if info.session == typed:
                return info
            if info.session.startswith(typed):
                found.append(info)
        if not found:
            raise Refused(f"no session here has an id that starts with {typed[:100]!r}")
        if len(found) > 1:
            raise Refused(f"that could be any of {listed(info.session for info in found)}")
        return found[0]
