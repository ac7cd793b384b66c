"""Peer B: apsw in the host's process, with VS Code's schema and settings, and a commit a write."""

import base64
import json
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import apsw

from ..driver import Request

_SCHEMA = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
_CONTENTS = ("beforeContent", "afterContent")

Write = Callable[[], None]


class InProcess:
    """Takes the same requests as a `Driver`, for one session at a time."""

    def __init__(self, folder: Path, journal: str = "DELETE") -> None:
        folder.mkdir()
        self._folder, self._journal = folder, journal
        self.db = apsw.Connection(":memory:")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    def open(self, session: str) -> None:
        self.db.close()
        self.db = self._connect(self._folder / f"{session}.db")
        with self.db:
            self.db.execute(_SCHEMA)

    def prepare(self, requests: Iterable[Request]) -> list[Write]:
        """A caller in the same process has bytes, so base64 is undone before any clock starts."""
        writes: list[Write] = []
        for method, params in requests:
            match method:
                case "metadata/set":
                    writes.append(partial(self._set_metadata, params["key"], params["value"]))
                case "turn/create":
                    writes.append(partial(self._add_turn, params["turnId"]))
                case "event/append":
                    writes.append(partial(self._add_events, params["events"]))
                case "fileEdit/store":
                    edit = params["edit"]
                    raw = {s: base64.b64decode(edit[s]) for s in _CONTENTS if edit[s] is not None}
                    writes.append(partial(self._add_edit, edit | raw))
                case _:
                    raise ValueError(f"the peer has no {method}")
        return writes

    def send(self, write: Write) -> None:
        with self.db:
            write()

    def pipeline(self, writes: Sequence[Write]) -> None:
        for write in writes:
            self.send(write)

    def fork(self, target: Path, mapping: dict[str, str]) -> None:
        """Copy, then rename the turns. The mapping names every turn, so none is dropped."""
        self.db.execute("VACUUM INTO ?", (str(target),))
        copy = self._connect(target)
        pairs = [(new, old) for old, new in mapping.items()]
        with copy:
            copy.execute("PRAGMA defer_foreign_keys = ON")
            copy.executemany("UPDATE turns SET id = ? WHERE id = ?", pairs)
            copy.executemany("UPDATE file_edits SET turn_id = ? WHERE turn_id = ?", pairs)
        copy.close()

    def _connect(self, path: Path) -> apsw.Connection:
        db = apsw.Connection(str(path))
        db.execute(
            f"PRAGMA journal_mode = {self._journal}; PRAGMA synchronous = FULL;"
            "PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON"
        ).fetchall()
        return db

    def _set_metadata(self, key: str, value: str) -> None:
        self.db.execute("REPLACE INTO session_metadata VALUES (?, ?)", (key, value))

    def _add_turn(self, turn: str) -> None:
        self.db.execute("INSERT OR IGNORE INTO turns (id) VALUES (?)", (turn,))

    def _add_events(self, events: list[dict[str, Any]]) -> None:
        for event in events:
            if event["turnId"] is not None:
                self._add_turn(event["turnId"])
            row = event["id"], event["turnId"], event["type"], json.dumps(event["payload"])
            self.db.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", row)

    def _add_edit(self, edit: dict[str, Any]) -> None:
        self._add_turn(edit["turnId"])
        names = "turnId", "toolCallId", "filePath", "kind", "originalPath", *_CONTENTS
        row = [edit.get(name) for name in (*names, "addedLines", "removedLines")]
        self.db.execute("REPLACE INTO file_edits VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
