"""Gemini CLI's chats: a log of changes, or in older releases one JSON text.

A message is written again, under the same id, each time that it gains a call or a result.
"""

import itertools
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

from agent_sidecar_protocol import _conversation as conversation
from agent_sidecar_protocol._content import blocks

from ...store import events
from ..format import Import
from ..homes import GEMINI_CHATS
from ..jsonl import Record, number, part, parts, string
from ..transcripts.declaring import transcript_format
from ..transcripts.reader import Origin
from ..transcripts.taking_in import take_in, take_in_log
from ..transcripts.transcript import Document
from .handed_over import HandoverReader

_INJECTED = re.compile(
    r"<(session|hook)_context>.*?(?:</\1_context>\s*|\Z)|\ASystem: .*", re.DOTALL
)
_WORKSPACE = re.compile(r"Workspace Directories:\*\*\s+- (.+)")
_AFTER_SUMMARY = "Got it. Thanks for the additional context!"
_EXIT_CODE = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)
_KNOWN = ("user", "gemini", "info", "warning", "error")


@attrs.define
class Gemini(HandoverReader):
    tool = "gemini"

    turn_before: str | None = None
    last_prompt: str | None = None
    """Its event. What comes next may show that it was the summary of a compaction."""
    summary: str | None = None
    copied_prompts: int = 0
    """While a compaction is written: its summary, and how many turns it has kept."""

    @staticmethod
    def recognizes(record: Record) -> bool:
        return "sessionId" in record and "projectHash" in record

    @staticmethod
    def origin_of(path: Path, head: list[Record]) -> Origin:
        header = next(filter(Gemini.recognizes, head), {})
        is_nested = header.get("kind") == "subagent" and path.parent.parent.name == GEMINI_CHATS
        return Origin(string(header, "sessionId"), path.parent.name if is_nested else None)

    def read_beside(self, path: Path) -> None:
        for chats in (folder for folder in path.parents[:2] if folder.name == GEMINI_CHATS):
            with suppress(OSError, ValueError):
                self.log.note_first(
                    cwd=chats.with_name(".project_root").read_text("utf-8-sig").strip()
                )

    def subagent_files(self, path: Path) -> Iterable[Path]:
        is_safe = re.fullmatch(r"[\w-]+", self.origin.id or "")
        return sorted((path.parent / str(self.origin.id)).glob("*.jsonl")) if is_safe else ()

    def read(self, record: Record) -> None:
        log, changes = self.log, part(record, "$set")
        if "type" in record:
            self._message(record)
            return
        if "messages" in changes:
            self._replace_history(parts(changes, "messages"))
        if not (
            self.summary
            or "$rewindTo" in record
            or changes.keys() & {"summary"}
            or self.recognizes(record)
        ):
            log.progress.unknown_records += not (changes or "$patch" in record)
            log.progress.records += 1
            return
        log.begin(None, record.get("startTime"))
        self.look_for_mark(record)
        log.title("generated", string(changes or record, "summary"))
        self._end_compaction()
        if (before := log.before(string(record, "$rewindTo"))) is not None:
            log.go_back_to(before)
        log.keep(record, is_known=True)

    def _replace_history(self, messages: list[Record]) -> None:
        """It repeats what was read, unless it opens the file or follows a compaction."""
        is_compaction = any(map(_follows_summary, messages))
        if is_compaction or not self.log.progress.prompts:
            for message in messages:
                if self.log.before(string(message, "id")) is None:
                    self._message(message)

    def _message(self, message: Record) -> None:
        log, kind = self.log, message.get("type")
        log.begin(string(message, "id"), message.get("timestamp"))
        content, last_prompt, self.last_prompt = (
            _blocks(message.get("content")),
            self.last_prompt,
            None,
        )
        if self.summary is not None:
            self.copied_prompts += kind == "user" and bool(_typed(content))
            return
        if _follows_summary(message) and (prompt := log.stored(last_prompt)):
            self.summary, self.copied_prompts = prompt.payload["content"], 0
            log.take_back_turn(self.turn_before)
            return
        if kind == "user":
            self._user(_blocks(message.get("displayContent")) or content)
        elif kind == "gemini":
            self._reply(message, content)
        elif kind == "error":
            log.add("error", {"message": _text(content)})
        elif kind == "info" and _text(content).startswith("Request cancelled"):
            log.add(*conversation.note(_text(content), "interruption"))
        log.keep(message, is_known=kind in _KNOWN)

    def _end_compaction(self) -> None:
        if self.summary is not None:
            said = events.backward(self.log.db, [events.MESSAGE])
            prompts = (one.sequence for one in said if events.field(one, "role") == "user")
            kept = list(itertools.islice(prompts, self.copied_prompts))
            self.log.compaction(self.summary, kept[-1] - 1 if kept else self.log.last)
            self.summary = None

    def _user(self, content: list[Record]) -> None:
        log, text = self.log, _typed(content)
        media = [block for block in content if block.keys() & {"inlineData", "fileData"}]
        if responses := [
            part(one, "functionResponse") for one in content if "functionResponse" in one
        ]:
            log.written += 1  # the reply that made the calls has usually told their results
            for response in responses:
                if (call := string(response, "id")) in log.progress.open_calls:
                    self._result(call, part(response, "response"), {})
        elif self.is_handed_over and text:
            self.handed_over_prompt(text)
        elif self.origin.is_subagent and text:
            log.task(text)
        elif text or media:
            self.turn_before, self.last_prompt = log.progress.turn, f"{log.key}/0"
            log.prompt(text, media)
        if injected := "".join(note[0] for note in _INJECTED.finditer(_text(content))):
            found = _WORKSPACE.search(injected)
            log.note_first(cwd=found and found[1].strip())
            log.context(injected)

    def _reply(self, message: Record, content: list[Record]) -> None:
        log, calls, tokens = self.log, parts(message, "toolCalls"), part(message, "tokens")
        log.note(model=string(message, "model"))
        log.written += 1  # its first version may be empty
        thoughts = (
            f"**{one.get('subject')}** {one.get('description')}"
            for one in parts(message, "thoughts")
        )
        log.reasoning("\n\n".join(thoughts), "thought")
        log.reply(_text(content), "tool_use" if calls else "stop", "text")
        log.usage(
            None,
            inputTokens=number(tokens, "input") + number(tokens, "tool") - number(tokens, "cached"),
            outputTokens=number(tokens, "output") + number(tokens, "thoughts"),
            cacheReadTokens=number(tokens, "cached"),
        )
        if (
            calls
            and (said := log.stored(f"{log.key}/text"))
            and said.payload["stopReason"] == "stop"
        ):
            events.set_payload(log.db, said.sequence, said.payload | {"stopReason": "tool_use"})
        for index, call in enumerate(calls):
            log.call(string(call, "id"), call.get("name"), call.get("args"), f"call{index}")
        for call in calls:
            has_ended = call.get("status") in ("success", "error", "cancelled")
            if has_ended and (name := string(call, "id")) in log.progress.open_calls:
                answers = (part(one, "functionResponse") for one in _blocks(call.get("result")))
                own = next((one for one in answers if one and one.get("id", name) == name), {})
                self._result(name, part(own, "response"), call)

    def _result(self, name: str | None, response: Record, call: Record) -> None:
        output = string(response, "output") or string(response, "error") or ""
        failed = call.get("status", "success") != "success" or "error" in response
        is_shell = self.log.asked(name).get("name") == "run_shell_command"
        failed |= is_shell and bool(_EXIT_CODE.search(output))
        asked = self.log.result(
            name, output, failed=failed, name=f"result-{name}".replace("/", "_")
        )
        if failed or self.is_handed_over or asked.get("name") not in ("write_file", "replace"):
            return
        shown, edits = part(call, "resultDisplay"), self.log.edits
        path = string(shown, "filePath") or string(part(asked, "arguments"), "file_path")
        before, after = string(shown, "originalContent"), string(shown, "newContent")
        is_new = shown.get("isNewFile", not before and "new file" in output)
        if is_new:
            edits.create(name, path, after)
        else:
            edits.change(name, path, before, after, endings="kept")


def _blocks(content: Any) -> list[Record]:
    return [block for block in blocks(content) if not block.get("thought")]


def _text(content: list[Record]) -> str:
    return "".join(string(block, "text") or "" for block in content)


def _typed(content: list[Record]) -> str:
    return _INJECTED.sub("", _text(content))


def _follows_summary(message: Record) -> bool:
    is_made_up = message.get("type") == "gemini" and "model" not in message
    return is_made_up and _text(_blocks(message.get("content"))) == _AFTER_SUMMARY


def _read(file: Import) -> None:
    if "messages" not in (whole := file.document):
        take_in_log(Gemini, file)
        return
    header = {key: value for key, value in whole.items() if key != "messages"}
    records = [header, *parts(whole, "messages")]
    transcript = Document(
        name=file.name, stamp=file.stamp, began=file.modified, read=lambda: records
    )
    take_in(Gemini, file, Gemini.origin_of(file.path, [header]), transcript)


FORMAT = transcript_format(
    Gemini,
    recognizes=lambda file: any(map(Gemini.recognizes, [*file.head, file.document])),
    read=_read,
)
