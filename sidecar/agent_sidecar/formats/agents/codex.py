"""Codex's rollout files."""

import re
from pathlib import Path
from typing import Any

from agent_sidecar_protocol._content import text_of

from ...store import events
from ..format import home_folder
from ..jsonl import Record, number, part, string
from .event_writer import EventWriter
from .reader import Origin, Reader
from .transcript import transcript_format

_KINDS = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
_FAILURE = re.compile(
    r'^(?:Process exited with code|Exit code:) -?[1-9]|"exit_code":-?[1-9]'
    r"|\Aapply_patch verification failed",
    re.MULTILINE,
)
_UNREADABLE = "Codex compacted the conversation here, and left no readable summary."


class Codex(Reader):
    tool = "codex"

    def __init__(self, log: EventWriter, *, is_subagent: bool) -> None:
        super().__init__(log, is_subagent=is_subagent)
        self._prompts: list[int] = []
        self._total: Record = {}

    @staticmethod
    def recognizes(record: Record) -> bool:
        return record.get("type") in _KINDS and "payload" in record

    @staticmethod
    def origin(path: Path, head: list[Record]) -> Origin:
        meta = next((part(one, "payload") for one in head if one.get("type") == _KINDS[0]), {})
        spawn = part(meta, "source", "subagent", "thread_spawn")
        return Origin(string(meta, "id"), string(spawn, "parent_thread_id"))

    def read(self, record: Record) -> None:
        log, payload = self.log, part(record, "payload")
        log.begin(record, None)
        match record.get("type"):
            case "session_meta" | "turn_context":
                log.note_first(cwd=string(payload, "cwd"))
                log.note(model=string(payload, "model"), provider=string(payload, "model_provider"))
            case "event_msg":
                self._event(payload)
            case "response_item":
                self._item(payload)
            case "compacted":
                # Without a summary to stand for them, the earlier events must stay in view.
                summary = (string(payload, "message") or "").strip()
                log.compaction(summary or _UNREADABLE, log.last if summary else 0)
        self.keep_if_unread(record)

    def _event(self, event: Record) -> None:
        log = self.log
        match event.get("type"):
            case "user_message":
                log.prompt(text_of(event.get("message")), event.get("images"))
                self._prompts.append(log.last)
            case "turn_aborted":
                log.reply("", "aborted")
            case "error":
                log.add("error", event)
            case "thread_name_updated":
                log.note(title=string(event, "thread_name"))
            case "token_count":
                self._usage(part(event, "info"))
            case "patch_apply_end" if event.get("success"):
                for path in part(event, "changes"):
                    self._change(string(event, "call_id"), path, part(event, "changes", path))
            case "thread_rolled_back" if (turns := int(number(event, "num_turns"))) > 0:
                if undone := self._prompts[-turns:]:
                    events.set_abandoned(log.db, undone[0], log.last, True)
                    del self._prompts[-turns:]

    def _item(self, item: Record) -> None:
        log, call = self.log, string(item, "call_id")
        match item.get("type"):
            case "message" if item.get("role") == "assistant":
                goes_on = item.get("phase") == "commentary"
                log.reply(text_of(item.get("content")), "tool_use" if goes_on else "stop")
            case "reasoning":
                log.reasoning(text_of(item.get("summary")))
            case "function_call":
                log.call(call, string(item, "name"), item.get("arguments"))
            case "custom_tool_call":
                log.call(call, string(item, "name"), {"input": item.get("input")})
            case "local_shell_call":
                log.call(call, "local_shell", item.get("action"))
            case "function_call_output" | "custom_tool_call_output":
                output: Any = part(item, "output").get("content", item.get("output"))
                log.result(call, output, failed=_has_failed(text_of(output)))

    def _usage(self, info: Record) -> None:
        """A count is repeated until the next reply, which changes the total."""
        total, last = part(info, "total_token_usage"), part(info, "last_token_usage")
        if total and total != self._total:
            self._total = total
            cached = number(last, "cached_input_tokens")
            self.log.usage(
                inputTokens=number(last, "input_tokens") - cached,
                outputTokens=number(last, "output_tokens"),
                cacheReadTokens=cached,
            )

    def _change(self, call: str | None, path: str, change: Record) -> None:
        if change.get("type") == "add":
            self.log.edit(call, path, None, string(change, "content"), created=True)
        elif change.get("type") == "delete":
            self.log.edit(call, path, string(change, "content"), None)


def _has_failed(output: str) -> bool:
    """Told by the lines that Codex puts before a command's own output."""
    return bool(_FAILURE.search(output.partition("\nOutput:")[0]))


FORMAT = transcript_format(
    Codex,
    lambda: [
        home_folder("CODEX_HOME", ".codex") / name for name in ("sessions", "archived_sessions")
    ],
)
