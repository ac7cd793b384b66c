"""pi's session files."""

import ntpath
import posixpath
from pathlib import Path

from agent_sidecar_protocol._content import attachments_of, blocks, text_of
from agent_sidecar_protocol.payloads import StopReason

from ..format import home_folder
from ..jsonl import Record, number, part, string
from .branches import Branches
from .event_writer import EventWriter
from .reader import Origin, Reader
from .transcript import transcript_format

_STOPS: dict[str, StopReason] = {"toolUse": "tool_use", "aborted": "aborted", "error": "error"}
# pi rewrites these when it upgrades an old file, so they cannot tell what was imported before.
_REWRITTEN = ("id", "parentId", "version", "firstKeptEntryId", "firstKeptEntryIndex")


class Pi(Reader):
    tool = "pi"

    def __init__(self, log: EventWriter, *, is_subagent: bool) -> None:
        super().__init__(log, is_subagent=is_subagent)
        self._branches = Branches(log)
        self._leaf: str | None = None
        self._index = -1

    @staticmethod
    def recognizes(record: Record) -> bool:
        if record.get("type") == "session":
            return "id" in record and "cwd" in record
        return record.get("type") == "message" and "role" in part(record, "message")

    @staticmethod
    def origin(path: Path, head: list[Record]) -> Origin:
        headers = (string(record, "id") for record in head if record.get("type") == "session")
        return Origin(next(headers, None))

    def read(self, record: Record) -> None:
        self.log.begin({key: record[key] for key in record if key not in _REWRITTEN}, None)
        self._index += 1
        if record.get("type") == "session":
            self.log.note_first(cwd=string(record, "cwd"))
            self._read(record)
            return
        self._leaf = string(record, "id") or str(self._index)
        is_root = record.get("parentId", "") is None
        with self._branches.node(self._leaf, string(record, "parentId"), is_root=is_root):
            self._read(record)

    def finish(self) -> None:
        self._branches.settle(self._leaf, whole_turns=False)

    def _read(self, record: Record) -> None:
        log, message = self.log, part(record, "message")
        match record.get("type"), message.get("role"):
            case "message", "user":
                log.prompt(text_of(message.get("content")), attachments_of(message.get("content")))
            case "message", "assistant":
                self._assistant(message)
            case "message", "toolResult":
                self._result(message)
            case "compaction", _:
                kept = string(record, "firstKeptEntryId") or str(record.get("firstKeptEntryIndex"))
                log.compaction(text_of(record.get("summary")), self._branches.events_before(kept))
            case "session" | "model_change", _:
                log.note(model=string(record, "modelId"), provider=string(record, "provider"))
            case "session_info", _:
                log.note(title=string(record, "name"))
        self.keep_if_unread(record)

    def _assistant(self, message: Record) -> None:
        log, content = self.log, blocks(message.get("content"))
        log.note(model=string(message, "model"), provider=string(message, "provider"))
        for block in content:
            log.reasoning(string(block, "thinking"))
        stop = _STOPS.get(string(message, "stopReason") or "", "stop")
        log.reply(text_of(content), stop)
        for block in content:
            if block.get("type") == "toolCall":
                log.call(string(block, "id"), string(block, "name"), block.get("arguments"))
        if stop == "error":
            log.add("error", {"message": message.get("errorMessage")})
        usage = part(message, "usage")
        log.usage(
            inputTokens=number(usage, "input"),
            outputTokens=number(usage, "output"),
            cacheReadTokens=number(usage, "cacheRead"),
            cacheWriteTokens=number(usage, "cacheWrite"),
            cost=number(part(usage, "cost"), "total"),
        )

    def _result(self, message: Record) -> None:
        call, failed = string(message, "toolCallId"), bool(message.get("isError"))
        asked = self.log.result(call, message.get("content"), failed=failed)
        arguments = part(asked, "arguments")
        if asked.get("name") == "write" and not failed and (path := string(arguments, "path")):
            self.log.edit(call, self._absolute(path), None, string(arguments, "content"))

    def _absolute(self, path: str) -> str:
        """By the rules of the machine that wrote the file."""
        if not (cwd := self.log.facts.get("cwd")) or path.startswith("~"):
            return path
        rules = posixpath if cwd.startswith("/") else ntpath
        return str(rules.normpath(rules.join(cwd, path)))


FORMAT = transcript_format(
    Pi, lambda: [home_folder("PI_CODING_AGENT_DIR", ".pi/agent") / "sessions"]
)
