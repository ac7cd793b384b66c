"""A tool call, put together from the updates that name it."""

from typing import Any

from ..formats.jsonl import Record, part, parts, string
from ..history.turn_state import interrupted_result

_STATUSES = {"completed": "ok", "failed": "error"}
_DETAILS = ("title", "kind", "locations")


class Call:
    def __init__(self, call_id: str, event_id: str, terminals: dict[str, str]) -> None:
        """`terminals` has the output of each terminal that the editor runs for the agent."""
        self.id, self.event_id = call_id, event_id
        self.is_cut_off = False
        self._fields: Record = {}
        self._first_title = ""
        self._printed: list[str] = []
        self._terminals = terminals

    @property
    def is_over(self) -> bool:
        return self.is_cut_off or string(self._fields, "status") in _STATUSES

    def amend(self, update: Record) -> None:
        """A field that is absent or null keeps its value, and a finished call stays finished."""
        given = {key: value for key, value in update.items() if value is not None}
        if string(given, "status") not in _STATUSES:
            given.pop("status", None)
        self._fields |= given
        self._first_title = self._first_title or string(update, "title") or ""
        meta = part(update, "_meta")  # where Codex and pi stream what a command prints
        for key in ("terminal_output", "terminal_output_delta"):
            self._printed.append(string(part(meta, key), "data") or "")

    def lacking(self, update: Record) -> Record:
        """The fields of an update that nothing has filled yet."""
        return {key: value for key, value in update.items() if not self._fields.get(key)}

    def payload(self) -> Record:
        fields = self._fields
        call = {"id": self.id, "name": self._name(), "arguments": fields.get("rawInput", {})}
        details = {key: fields[key] for key in _DETAILS if fields.get(key)}
        if diffs := [one for one in parts(fields, "content") if one.get("type") == "diff"]:
            details["diffs"] = diffs
        return call | details | ({} if self.is_over else {"partial": True})

    def result(self) -> Record:
        if (status := _STATUSES.get(string(self._fields, "status") or "")) is None:
            return interrupted_result(self.id, self._name())
        output = self._output()
        return {"toolCallId": self.id, "name": self._name(), "status": status, "output": output}

    def _name(self) -> str:
        """Most agents give no name. Some title a call with it at first; the rest give a kind."""
        title = self._first_title if self._first_title.isidentifier() else ""
        is_described = title == string(part(self._fields, "rawInput"), "description")
        named = string(self._fields, "name") or ("" if is_described else title)
        return named or string(self._fields, "kind") or "other"

    def _output(self) -> Any:
        raw, content = self._fields.get("rawOutput", ""), parts(self._fields, "content")
        if raw and isinstance(raw, str):
            return raw
        terminals = (self._terminals.get(string(one, "terminalId") or "", "") for one in content)
        if printed := "".join(self._printed) or "".join(terminals):
            return printed
        shown = [part(one, "content") for one in content if one.get("type") == "content"]
        return as_content(shown) if shown else raw


def as_content(blocks: list[Record]) -> str | list[Record]:
    """Plain text where that is all there is."""
    if all(block.get("type") == "text" for block in blocks):
        return "\n".join(string(block, "text") or "" for block in blocks)
    return blocks
