"""Storing the file edits that a transcript tells of, whether as contents or as a patch."""

import itertools
import ntpath
import posixpath
import re
from typing import Any, Protocol

from agent_sidecar_protocol import FileEdit

from ...store import file_edits
from ...store.database import Database
from ...store.file_edits import Endings
from ...support.fingerprints import Fingerprints
from ...support.secret import MARKER, utf8

_TURN_WITHOUT_PROMPT = "start"
_FILE_HEADING = re.compile(r"^\*\*\* (Add|Delete|Update) File: (.+?)\r?$\n?", re.MULTILINE)
_MOVE = re.compile(r"\*\*\* Move to: (.+?)\r?\n")


class _Position(Protocol):
    """Where in its transcript the reading is."""

    at: int
    progress: Any


class EditWriter:
    def __init__(
        self, db: Database, position: _Position, stored_cwd: str | None, erased: Fingerprints
    ) -> None:
        self._db, self._position, self._stored_cwd = db, position, stored_cwd
        self._erased = erased

    def create(self, call: str | None, path: str | None, content: str | None) -> None:
        self._store(call, path, kind="create", after_content=_encoded(content))

    def delete(self, call: str | None, path: str | None, content: str | None = None) -> None:
        self._store(call, path, kind="delete", before_content=_encoded(content))

    def change(
        self,
        call: str | None,
        path: str | None,
        before: str | None = None,
        after: str | None = None,
        *,
        patch: str | None = None,
        endings: Endings | None = None,
        moved_to: str | None = None,
    ) -> None:
        """What the source does not hold is None. With nothing but a path, that is still listed."""
        self._store(
            call,
            moved_to or path,
            endings,
            kind="rename" if moved_to else "edit",
            original_path=self._local(path) if moved_to and path else None,
            before_content=_encoded(before),
            after_content=_encoded(after),
            patch=patch or None,
        )

    def apply_patch(self, call: str | None, text: str) -> None:
        """The edits of a text in the form that OpenAI's models give to their `apply_patch` tool."""
        _, *pieces = _FILE_HEADING.split(text.partition("*** End Patch")[0])
        for action, path, body in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
            if action == "Add":
                self.create(call, path, re.sub(r"(?m)^\+", "", body))
            elif action == "Delete":
                self.delete(call, path)
            else:
                move = _MOVE.match(body)
                hunks = body[move.end() if move else 0 :]
                patch = hunks if hunks.startswith("@@") else f"@@\n{hunks}"
                self.change(call, path, patch=patch, moved_to=move and move[1])

    def has(self, call: str | None) -> bool:
        return bool(file_edits.list_matching(self._db, [call or ""]))

    def _store(
        self, call: str | None, path: str | None, endings: Endings | None = None, **fields: Any
    ) -> None:
        if not call or not path:
            return
        path = self._local(path)
        if self._erased:
            fields = self._without_erased(path, fields)
            path = self._erased.erase(path)
        # One call may run a script that edits the same file several times.
        names = itertools.chain([call], (f"{call}#{number}" for number in itertools.count(2)))
        name = next(one for one in names if not file_edits.exists(self._db, one, path))
        turn = self._position.progress.turn or _TURN_WITHOUT_PROMPT
        edit = FileEdit(turn_id=turn, tool_call_id=name, file_path=path, **fields)
        file_edits.store(self._db, edit, self._position.at, endings)

    def _without_erased(self, path: str, fields: dict[str, Any]) -> dict[str, Any]:
        """As erasing leaves an edit. One that is read from a stored event may have the marker."""

        def is_spoilt(value: str | bytes | None) -> bool:
            data = utf8(value) if isinstance(value, str) else value or b""
            return MARKER.encode() in data or self._erased.is_in(data)

        if is_spoilt(path) or is_spoilt(fields.get("original_path")):
            return {"kind": "edit"}
        spoilt = {name for name, value in fields.items() if is_spoilt(value)}
        if fields["kind"] == "rename" and spoilt - {"patch"}:
            spoilt |= {"before_content", "after_content"}
        return {name: value for name, value in fields.items() if name not in spoilt}

    def _local(self, path: str) -> str:
        """Absolute by the rules of the machine that wrote it, and moved if its folder was."""
        cwd: str | None = self._position.progress.facts.get("cwd")
        if not cwd or path.startswith("~"):
            return path
        rules = posixpath if cwd.startswith("/") else ntpath
        if not rules.isabs(path):
            path = rules.normpath(rules.join(cwd, path))
        if self._stored_cwd and path.startswith(cwd + rules.sep):
            return self._stored_cwd + path.removeprefix(cwd)
        return path


def _encoded(content: str | None) -> bytes | None:
    return None if content is None else content.encode("utf-8", "surrogatepass")
