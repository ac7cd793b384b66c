"""Codex's rollout files: paginated, legacy, and the earliest, whose records have no envelope."""

import re
from pathlib import Path
from typing import Any

import attrs

from agent_sidecar_protocol import Event
from agent_sidecar_protocol._content import attachments_of, blocks, text_of

from ...store import events
from .. import jsonl
from ..homes import codex_thread_name
from ..jsonl import Record, number, part, string
from ..transcripts.declaring import transcript_format
from ..transcripts.reader import Origin
from . import codex_files
from .handed_over import HandoverReader

_KINDS = ("session_meta", "turn_context", "response_item", "event_msg", "compacted")
_KNOWN = (*_KINDS, "world_state", "token_usage_record")
_FAILURE = re.compile(
    r'^(?:Process exited with code|Exit code:) -?[1-9]|"exit_code": ?-?[1-9]'
    r"|\A(?:apply_patch verification failed|Script failed|failed in sandbox|\[Error\]$)",
    re.MULTILINE,
)
_INJECTED = re.compile(r"\s*(<[a-z_]+[ >]|# AGENTS\.md instructions)")
_REQUEST_HEADING = "## My request for Codex:"
_UNREADABLE = "Codex compacted the conversation here, and left no readable summary."
_COPYING_MICROSECONDS = 1_000_000


@attrs.define
class Codex(HandoverReader):
    tool = "codex"

    next_turn: str | None = None
    prompts: list[list[Any]] = attrs.Factory(list)
    """The ordinal and key of each prompt that has not been taken back."""
    has_prompt_events: bool = False
    unsure_prompt: str | None = None
    """The event of a user item that may be a prompt, in a file with no other sign of prompts."""
    has_usage_records: bool = False
    total: Record = attrs.Factory(dict)
    copying_since: int | None = None
    """When a legacy fork began to copy its parent's records."""
    own_from: float = 0
    """The ordinal at which a subagent's own records begin."""
    failed_calls: list[str] = attrs.Factory(list)
    metas: int = 0

    earlier_records = staticmethod(codex_files.earlier_records)

    @staticmethod
    def recognizes(record: Record) -> bool:
        return (record.get("type") in _KINDS and "payload" in record) or _is_bare_header(record)

    @staticmethod
    def origin_of(path: Path, head: list[Record]) -> Origin:
        meta = codex_files.meta_of(head) or next(filter(_is_bare_header, head), {})
        if parent := codex_files.parent_thread(meta):
            return Origin(string(meta, "id"), parent)
        return Origin(string(meta, "id"), string(meta, "forked_from_id"), "fork")

    def read_beside(self, path: Path) -> None:
        self.log.title("named", codex_thread_name(path))

    def read(self, record: Record) -> None:
        log, payload, kind = self.log, part(record, "payload"), record.get("type")
        log.begin(None, record.get("timestamp"))
        self._note_inheritance(record, payload)
        is_parents = log.progress.is_inherited or number(record, "ordinal") < self.own_from
        if self.origin.is_subagent and is_parents and kind != "session_meta":
            return
        match kind:
            case "session_meta":
                self._meta(payload)
            case "turn_context":
                log.note_first(cwd=string(payload, "cwd"))
                log.note(model=string(payload, "model"))
            case "event_msg":
                self._event(payload, number(record, "ordinal"))
            case "response_item":
                self._item(payload)
            case "token_usage_record":
                self.has_usage_records = True
                self._usage(string(payload, "model"), part(payload, "usage"))
            case "compacted":
                # Without a summary to stand for them, the earlier events must stay in view.
                summary = (string(payload, "message") or "").strip()
                log.compaction(summary or _UNREADABLE, log.last if summary else 0)
            case _ if "payload" not in record:
                self._item(record, is_bare=True)
        log.keep(record, is_known=kind in _KNOWN or "payload" not in record)

    def _note_inheritance(self, record: Record, payload: Record) -> None:
        """A legacy fork's copy ends with a pause, or with a turn that is younger than the fork."""
        progress = self.log.progress
        if record.get("type") == "session_meta":
            if payload.get("forked_from_id") and "history_base" not in payload:
                self.copying_since = self.log.at
            is_own = payload.get("id") in (self.origin.id, None)
            progress.is_inherited = self.copying_since is not None or not (is_own or self.metas)
        elif self.copying_since is not None:
            turn = string(payload, "turn_id") if payload.get("type") == "task_started" else None
            is_younger = bool(turn and turn[14:15] == "7" and turn > (self.origin.id or ""))
            if is_younger or self.log.at - self.copying_since >= _COPYING_MICROSECONDS:
                self.copying_since, progress.is_inherited = None, False

    def _meta(self, meta: Record) -> None:
        log = self.log
        meta.pop("base_instructions", None)  # the same long text in every file
        self.look_for_mark(meta)
        if meta.get("id") not in (self.origin.id, None):
            return
        log.note_first(cwd=string(meta, "cwd"), agent=string(meta, "agent_role"))
        log.note(provider=string(meta, "model_provider"))
        log.note_version(string(meta, "cli_version"))
        self.own_from = number(meta, "subagent_history_start_ordinal") or self.own_from
        if self.metas and (base := part(meta, "history_base")):
            end = number(base, "end_ordinal_exclusive")
            self._take_back(sum(ordinal >= end for ordinal, _ in self.prompts))
        self.metas += 1

    def _event(self, event: Record, ordinal: float) -> None:
        log, item = self.log, part(event, "item")
        match event.get("type"), item.get("type"):
            case "task_started", _:
                self.next_turn = string(event, "turn_id")
            case "user_message", _:
                self.has_prompt_events = True
                images = blocks(event.get("images")) + blocks(event.get("local_images"))
                self._prompt(text_of(event.get("message")), list(map(_image, images)), ordinal)
            case "item_completed", "UserMessage":
                self.has_prompt_events, content = True, item.get("content")
                self._prompt(text_of(content), attachments_of(content), ordinal)
            case "item_completed", "FileChange" if item.get("status") in (None, "completed"):
                self._changes(self._call_of(item), part(item, "changes"))
            case "item_completed", "CommandExecution" if item.get("exit_code"):
                self.failed_calls.append(self._call_of(item) or "")
            case "patch_apply_end", _ if event.get("success"):
                self._changes(self._call_of({"id": event.get("call_id")}), part(event, "changes"))
            case "exec_command_end", _:
                event.pop("aggregated_output", None)  # the call's result has it
            case "turn_aborted", _:
                log.reply("", "aborted")
            case "task_complete", _ if event.get("error"):
                log.add("error", event["error"])
                log.reply("", "error")
            case "error", _:
                log.add("error", event)
            case "thread_name_updated", _:
                log.title("generated", string(event, "thread_name"))
            case "token_count", _ if not (self.has_usage_records or log.replayed):
                # A count is repeated until the next reply, which changes the total.
                if (total := part(event, "info", "total_token_usage")) and total != self.total:
                    self.total = total
                    self._usage(None, part(event, "info", "last_token_usage"))
            case "thread_rolled_back", _:
                self._take_back(int(number(event, "num_turns")))

    def _prompt(self, text: str, attachments: Any, ordinal: float) -> None:
        log, turn, self.next_turn, self.unsure_prompt = self.log, self.next_turn, None, None
        if self.origin.is_subagent:
            log.task(text)
            return
        if self.is_handed_over:
            self.handed_over_prompt(text)
            return
        log.title("request", text.rpartition(_REQUEST_HEADING)[2])
        is_named = log.replayed and log.replayed.type == events.MESSAGE
        log.prompt(text, attachments, log.progress.turn if is_named else turn, "prompt")
        self.prompts.append([ordinal, log.key])

    def _take_back(self, turns: int) -> None:
        if turns > 0 and (undone := self.prompts[-turns:]):
            if (before := self.log.before(undone[0][1])) is not None:
                self.log.go_back_to(before)
            del self.prompts[-turns:]

    def _item(self, item: Record, *, is_bare: bool = False) -> None:
        log, call = self.log, string(item, "call_id")
        if item.get("role") in (None, "assistant") and (asked := log.stored(self.unsure_prompt)):
            content = part(asked.payload, "payload").get("content")
            self._prompt(text_of(content), attachments_of(content), 0)
        match item.get("type"):
            case "message" if item.get("role") == "user":
                self._user_item(item.get("content"), is_bare=is_bare)
            case "message" if item.get("role") == "developer":
                item.pop("content", None)  # Codex's own instructions
            case "message" if item.get("role") == "assistant":
                goes_on = item.get("phase") == "commentary"
                log.reply(text_of(item.get("content")), "tool_use" if goes_on else "stop")
            case "reasoning":
                signed = {"signature": item.get("encrypted_content"), "id": item.get("id")}
                log.reasoning(text_of(item.get("summary")), provider="openai", **signed)
            case "function_call":
                log.call(call, item.get("name"), item.get("arguments"))
            case "custom_tool_call":
                log.call(call, item.get("name"), {"input": item.get("input")})
            case "local_shell_call":
                log.call(call, "local_shell", item.get("action"))
            case "function_call_output" | "custom_tool_call_output":
                self._result(call, part(item, "output").get("content", item.get("output")))

    def _user_item(self, content: Any, *, is_bare: bool) -> None:
        """The model's copy of a prompt, or what Codex has injected."""
        text = text_of([one for one in blocks(content) if not text_of([one]).startswith("<image")])
        if _INJECTED.match(text):
            if cwd := re.search(r"<cwd>(.*?)</cwd>", text):
                self.log.note_first(cwd=cwd[1])
        elif is_bare:
            self._prompt(text, attachments_of(content), 0)
        elif not self.has_prompt_events:
            self.unsure_prompt = f"{self.log.key}/0"

    def _result(self, call: str | None, output: Any) -> None:
        header = text_of(output).partition("\nOutput:")[0]  # Codex's lines, not the command's
        failed = call in self.failed_calls or bool(_FAILURE.search(header))
        self.failed_calls = [one for one in self.failed_calls if one != call]
        asked = self.log.result(call, output, failed=failed)
        if failed or self.is_handed_over:
            return
        if (patch := _patch_in(asked)) and not self.log.edits.has(call):
            self.log.edits.apply_patch(call, patch)

    def _call_of(self, item: Record) -> str | None:
        """What a script does has ids of its own, and belongs to the call that runs the script."""
        own, open_calls = string(item, "id"), self.log.progress.open_calls
        return own if own in open_calls else next(reversed(open_calls), own)

    def _changes(self, call: str | None, changes: Record) -> None:
        edits = self.log.edits
        for path in changes:
            change, changes[path] = part(changes, path), "stored as an edit"
            if change.get("type") == "add":
                edits.create(call, path, string(change, "content"))
            elif change.get("type") == "delete":
                edits.delete(call, path, string(change, "content"))
            else:
                patch = (string(change, "unified_diff") or "").partition("\n\nMoved to: ")[0]
                edits.change(call, path, patch=patch, moved_to=string(change, "move_path"))

    def _usage(self, model: str | None, usage: Record) -> None:
        read, written = (number(usage, f"{n}_input_tokens") for n in ("cached", "cache_write"))
        self.log.usage(
            model,
            inputTokens=number(usage, "input_tokens") - read - written,
            outputTokens=number(usage, "output_tokens"),
            cacheReadTokens=read,
            cacheWriteTokens=written,
        )

    def replay(self, event: Event) -> None:
        payload = event.payload
        if event.type == events.MESSAGE and payload.get("role") == "user":
            self.has_prompt_events = True
            self._prompt(text_of(payload.get("content")), payload.get("attachments"), 0)
        elif event.type == events.TOOL_RESULT:
            output = blocks(payload.get("output")) + blocks(payload.get("attachments"))
            self._result(string(payload, "toolCallId"), output)
        elif event.type != events.USAGE:
            self._item({})  # a reply shows that the user item before it was a prompt
            self.log.copy(event)
        elif not (self.has_usage_records or self.log.progress.is_inherited):
            self.log.copy(event)


def _is_bare_header(record: Record) -> bool:
    return "type" not in record and {"id", "timestamp", "instructions"} <= record.keys()


def _image(block: Record) -> Record:
    """A legacy prompt names its images by bare strings."""
    return {"type": "image", "url": block["text"]} if "text" in block else block


def _patch_in(call: Record) -> str | None:
    """The text that a call gives to `apply_patch`, as a tool or as a command."""
    arguments = call.get("arguments")
    if isinstance(arguments, str):
        arguments = jsonl.parse(arguments) if "*** Begin Patch" in arguments else None
    words = [text_of([word]) for word in blocks(part(arguments).get("command"))] or [""]
    if call.get("name") == "apply_patch":
        return string(part(arguments), "input")
    return words[-1] if words[0] == "apply_patch" or words[-1].startswith("apply_patch") else None


FORMAT = transcript_format(Codex)
