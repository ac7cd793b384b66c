"""pi's session files."""

import re
from collections.abc import Iterator
from pathlib import Path

import attrs

from agent_sidecar_protocol import Event
from agent_sidecar_protocol import _conversation as conversation
from agent_sidecar_protocol._content import attachments_of, blocks, text_of
from agent_sidecar_protocol.payloads import StopReason

from ...store import events
from ...workspace import hunks
from ..homes import UUID
from ..jsonl import Record, microseconds, number, part, parts, string
from ..transcripts.declaring import transcript_format
from ..transcripts.reader import Origin
from .handed_over import HandoverReader

_STOPS: dict[str, StopReason] = {"toolUse": "tool_use", "aborted": "aborted", "error": "error"}
_KNOWN = re.compile(r"session\w*|message|label|custom\w*|context_edit|usage|\w+_(change|summary)")
_ROLES = ("user", "assistant", "toolResult", "bashExecution", "system", "custom", "hookMessage")
_NUMBERED_LINE = re.compile(r"([-+ ]) *(\d{1,9}) (.*)")


@attrs.define
class Pi(HandoverReader):
    tool = "pi"

    last_entry: str | None = None
    entries: int = 0
    forked_at: int | None = None

    @staticmethod
    def recognizes(record: Record) -> bool:
        if record.get("type") == "session":
            return "id" in record and "cwd" in record
        return record.get("type") == "message" and "role" in part(record, "message")

    @staticmethod
    def origin_of(path: Path, head: list[Record]) -> Origin:
        header = next((record for record in head if record.get("type") == "session"), {})
        own, source = string(header, "id"), string(header, "parentSession") or ""
        parent = re.search(r"Z_([^/\\]+)\.jsonl$", source or string(header, "branchedFrom") or "")
        is_chosen = not UUID.fullmatch(own or "")
        return Origin(
            own, parent and parent[1], "fork", string(header, "cwd") if is_chosen else None
        )

    def read(self, record: Record) -> None:
        log, kind = self.log, string(record, "type") or ""
        if kind == "session":
            log.begin("session", record.get("timestamp"))
            self.look_for_mark(record)
            log.note_first(cwd=string(record, "cwd"))
            log.note_version(f"(session version {record.get('version', 1)})")
            self.forked_at = microseconds(record.get("timestamp")) if self.origin.parent else None
        else:  # the entries of the first version have no ids, and are named by their places
            name = string(record, "id") or f"0-{self.entries}"
            log.begin(name, record.get("timestamp"))
            log.progress.is_inherited = log.at < (self.forked_at or 0)
            self._follow(record)
            self.last_entry = name
        self.entries += 1
        self._read(kind, record, part(record, "message"))
        role = part(record, "message").get("role", "user")
        log.keep(record, is_known=bool(_KNOWN.fullmatch(kind)) and role in _ROLES)

    def _follow(self, record: Record) -> None:
        parent = string(record, "parentId")
        is_next = "parentId" not in record or parent == self.last_entry
        if not is_next and (span := events.span_of(self.log.db, parent or "session")):
            self.log.go_back_to(span[1])

    def _read(self, kind: str, record: Record, message: Record) -> None:
        log, content = self.log, message.get("content")
        match kind, message.get("role"):
            case "message", "user" if self.is_handed_over:
                self.handed_over_prompt(text_of(content))
            case "message", "user":
                log.prompt(text_of(content), attachments_of(content))
            case "message", "assistant":
                self._assistant(message)
            case "message", "toolResult":
                call, failed = string(message, "toolCallId"), bool(message.get("isError"))
                asked = log.result(call, content, failed=failed)
                if not (failed or self.is_handed_over):
                    self._edit(call, asked, part(message, "details"))
            case "message", "bashExecution" if command := string(message, "command"):
                log.add(*conversation.command("!", command))
                log.context(string(message, "output"))
            case "custom_message" | "branch_summary", _:
                log.context(text_of(record.get("content") or record.get("summary")))
            case "compaction", _:
                kept = (
                    string(record, "firstKeptEntryId") or f"0-{record.get('firstKeptEntryIndex')}"
                )
                through = log.last if kept == log.key else log.before(kept) or 0
                log.compaction(text_of(record.get("summary")), through)
                self._usage(record)
            case "usage", _:
                self._usage(record)
            case "context_edit", _ if record.get("replacement", "") is None:
                log.leave_out(string(record, "targetId"))
            case "session" | "model_change", _:
                log.note(model=string(record, "modelId"), provider=string(record, "provider"))
            case "session_info", _:
                log.title("named", string(record, "name"))

    def _assistant(self, message: Record) -> None:
        log, content = self.log, blocks(message.get("content"))
        if not self.is_handed_over:
            log.note(model=string(message, "model"), provider=string(message, "provider"))
        is_anthropics = message.get("api") == "anthropic-messages"
        for block in content:
            is_signed = is_anthropics and not block.get("redacted")
            signature = block.get("thinkingSignature") if is_signed else None
            log.reasoning(string(block, "thinking"), provider="anthropic", signature=signature)
        stop = _STOPS.get(string(message, "stopReason") or "", "stop")
        log.reply(text_of(content), stop)
        for block in content:
            if block.get("type") == "toolCall":
                log.call(string(block, "id"), block.get("name"), block.get("arguments"))
        if stop == "error":
            log.add("error", {"message": message.get("errorMessage")})
        self._usage(message)

    def _usage(self, record: Record) -> None:
        usage = part(record, "usage")
        self.log.usage(
            string(record, "model"),
            inputTokens=number(usage, "input"),
            outputTokens=number(usage, "output"),
            cacheReadTokens=number(usage, "cacheRead"),
            cacheWriteTokens=number(usage, "cacheWrite"),
            cost=number(part(usage, "cost"), "total"),
        )

    def _edit(self, call: str | None, asked: Record, details: Record) -> None:
        """pi does not say what a write has replaced, or whether there was a file."""
        arguments = part(asked, "arguments")
        path = (string(arguments, "path") or string(arguments, "file_path") or "").removeprefix("@")
        if asked.get("name") == "write":
            self.log.edits.change(call, path, None, string(arguments, "content"))
        elif asked.get("name") == "edit":
            pairs = [
                (string(one, "oldText") or "", string(one, "newText") or "")
                for one in parts(arguments, "edits") or [arguments]
            ]
            patch = string(details, "patch") or "".join(_hunks(string(details, "diff") or ""))
            self.log.edits.change(call, path, patch=patch or hunks.of_replacements(pairs))

    def replay(self, event: Event) -> None:
        if event.type == events.TOOL_RESULT and event.payload.get("status") == "ok":
            call = string(event.payload, "toolCallId")
            self._edit(call, self.log.asked(call), {})
        self.log.progress.is_inherited = self.log.at < (self.forked_at or 0)
        if not (event.type == events.USAGE and self.log.progress.is_inherited):
            self.log.copy(event)


def _hunks(diff: str) -> Iterator[str]:
    """The lines of a patch, from a diff in which each line has its number."""
    growth, is_in_hunk = 0, False
    for line in map(_NUMBERED_LINE.fullmatch, diff.split("\n")):
        if line and not is_in_hunk:
            start = int(line[2]) - growth * (line[1] == "+")
            yield f"@@ -{max(start, 0)} +{max(start + growth, 0)} @@\n"
        if line:
            growth += (line[1] == "+") - (line[1] == "-")
            yield f"{line[1]}{line[3]}\n"
        is_in_hunk = bool(line)


FORMAT = transcript_format(Pi)
