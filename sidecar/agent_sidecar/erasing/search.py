"""One search of the data directory: what it looks for, and what it has found where."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from agent_sidecar_protocol import Erased, Occurrence, SidecarError

from ..store import session_file
from ..store.failures import as_sidecar_errors
from ..store.finding import Look
from ..support import redaction
from ..support.secret import MARKER, Secret

_PIECE_BYTES, _SCAN_OVERLAP = 2**22, 2**13
_ESCAPE = re.compile(r'\\+([nrt"/])')
_UNESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
STILL_THERE = "it is still there: run erase again, and if it stays delete what holds it"


class Search:
    """With no secret it is a scan, to which nothing holds the text and so nothing is changed."""

    def __init__(self, secret: Secret | None, *, changes: bool) -> None:
        self.is_scan, self.changes = secret is None, changes
        self.secret = secret or Secret()
        self.sessions: dict[Path, str] = {}
        """The session in each folder."""
        self._found: Counter[tuple[Path, str, str | None]] = Counter()
        self._remaining: Counter[tuple[Path, str, str]] = Counter()

    def finding(self, path: Path) -> Look:
        """For what is ours to erase."""
        is_in = self.secret.is_in

        def look(what: str, data: bytes) -> bool:
            if holds := is_in(data):
                self.note_found(path, what)
            return holds

        return self._scanning(path) if self.is_scan else look

    def checking(self, path: Path, reason: str = STILL_THERE) -> Look:
        """For what has been erased, or must not be touched."""

        def look(what: str, data: bytes) -> bool:
            if holds := self.secret.is_in(data):
                self.note_remaining(path, what, reason)
            return holds

        return self._scanning(path) if self.is_scan else look

    def _scanning(self, path: Path) -> Look:
        def look(what: str, data: bytes) -> bool:
            text = _ESCAPE.sub(lambda m: _UNESCAPED.get(m[1], m[1]), data.decode(errors="replace"))
            for start, end, kind in redaction.find_secrets(text):
                if MARKER not in (value := text[start:end]) and redaction.REDACTED not in value:
                    self.note_found(path, what, f"{_masked(value)} ({kind})")
            return False

        return look

    def note_found(self, path: Path, what: str, secret: str | None = None) -> None:
        self._found[path, what, secret] += 1

    def note_remaining(self, path: Path, what: str, reason: str) -> None:
        self._remaining[path, what, reason] += 1

    @contextmanager
    def trying(self, path: Path) -> Iterator[None]:
        """A failure is reported, and the search goes on. What has just gone holds nothing."""
        try:
            with as_sidecar_errors():
                yield
        except SidecarError as error:
            if os.path.lexists(path):
                self.note_remaining(path, "not checked", error.message)

    def in_file(self, path: Path, look: Look, what: str) -> bool:
        """Whether a file's name or bytes hold it. Never for a database that we may have open."""
        if look(f"name of {what}", os.fsencode(path.name)):
            return True
        overlap = _SCAN_OVERLAP if self.is_scan else self.secret.longest
        with path.open("rb") as file:
            tail = b""
            while piece := file.read(_PIECE_BYTES):
                if look(what, tail + piece):
                    return True
                tail = piece[-overlap:]
        return False

    def in_database_bytes(self, path: Path, look: Look, what: str) -> bool:
        return any(look(what, piece) for piece in session_file.bytes_of(path, self.secret.longest))

    def result(self) -> Erased:
        """A path may itself hold the text, which no reply does."""
        clean = self.secret.erase

        def occurrence(path: Path, what: str, count: int, **more: str | None) -> Occurrence:
            session = next(filter(None, map(self.sessions.get, (path, *path.parents))), None)
            texts = {"session": session, **more}
            return Occurrence(
                path=clean(str(path)),
                what=clean(what),
                count=count,
                **{name: one and clean(one) for name, one in texts.items()},
            )

        found = [occurrence(*key[:2], n, secret=key[2]) for key, n in self._found.items()]
        left = [occurrence(*key[:2], n, reason=key[2]) for key, n in self._remaining.items()]
        found, left = (sorted(one, key=lambda o: (o.path, o.what)) for one in (found, left))
        return Erased(found=found, remaining=left)


def _masked(value: str) -> str:
    """At most a quarter of it shows."""
    shown = min(len(value) // 8, 4)
    return f"{value[:shown]}…{value[len(value) - shown :]}"
