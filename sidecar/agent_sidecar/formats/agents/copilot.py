"""The event logs of Copilot's command line."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

from agent_sidecar_protocol import Event
from agent_sidecar_protocol._content import blocks, text_of

from ...store import events
from ...workspace import hunks
from ..homes import COPILOT_WORKSPACE
from ..jsonl import Record, number, part, parts, string
from ..transcripts.declaring import transcript_format
from ..transcripts.reader import Origin
from .handed_over import HandoverReader

_FAMILIES = ("session.", "system.", "user.", "assistant.", "tool.", "subagent.")
_KNOWN = (*_FAMILIES, "hook.", "permission.", "skill.", "abort")
_TOKENS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
_FAILED_COMMAND = re.compile(r"<[^<>]* with exit code -?[1-9]\d*>\s*\Z")


@attrs.define
class Copilot(HandoverReader):
    tool = "copilot"

    has_usage_records: bool = False
    has_output_counts: bool = False
    """What this run of the program has told so far. Its totals at the end fill in the rest."""
    totals: Record = attrs.Factory(dict)
    started: Any = None
    """The last totals, by model, and the time from which they count."""

    @staticmethod
    def recognizes(record: Record) -> bool:
        return (string(record, "type") or "").startswith(_FAMILIES) and "data" in record

    @staticmethod
    def origin_of(path: Path, head: list[Record]) -> Origin:
        starts = (part(record, "data") for record in head if record.get("type") == "session.start")
        return Origin(string(next(starts, {}), "sessionId"))

    def read_beside(self, path: Path) -> None:
        if not self.origin.is_subagent and path.with_name(COPILOT_WORKSPACE).is_file():
            import yaml  # slow to load, and needed for nothing else

            with suppress(OSError, ValueError, RecursionError, yaml.YAMLError):
                about = part(
                    yaml.load(path.with_name(COPILOT_WORKSPACE).read_bytes(), yaml.BaseLoader)
                )
                is_users = about.get("user_named") == "true"
                name = string(about, "name") or string(about, "summary") or ""
                self.log.title("named" if is_users else "generated", " ".join(name.split())[:200])

    def subagent_of(self, record: Record) -> str | None:
        if (string(record, "type") or "").startswith("subagent."):
            return None
        agent = string(record, "agentId") or string(part(record, "data"), "parentToolCallId")
        return agent and self.subagent_session(agent)

    def read(self, record: Record) -> None:
        log, data, kind = self.log, part(record, "data"), string(record, "type") or ""
        log.begin(string(record, "id"), record.get("timestamp"))
        match kind:
            case "session.start" | "session.resume":
                self.look_for_mark(data)
                log.note_first(cwd=string(part(data, "context"), "cwd"))
                log.note(model=string(data, "selectedModel"))
                log.note_version(string(data, "copilotVersion"))
            case "system.message":
                record["data"] = {}  # the program's own prompt, which makes up most of a short log
            case "session.title_changed":
                log.title("generated", string(data, "title"))
            case "user.message" if self.is_handed_over:
                self.handed_over_prompt(text_of(data.get("content")))
            case "user.message" if self.origin.is_subagent:
                log.task(text_of(data.get("content")))
            case "user.message" if data.get("source") not in (None, "user"):
                log.context(text_of(data.get("content")))
            case "user.message":
                log.prompt(text_of(data.get("content")), parts(data, "attachments"))
            case "assistant.message":
                self._assistant(data)
            case "tool.execution_complete":
                self._result(data)
            case "session.usage_record":
                self.has_usage_records, usage = True, part(data, "usage")
                self._usage(string(usage, "model"), {key: number(usage, key) for key in _TOKENS})
            case "session.compaction_complete" if summary := string(data, "summaryContent"):
                log.compaction(summary, log.last)
            case "session.context_cleared":
                log.add(events.RESET, data)
            case "session.error":
                log.add("error", data)
            case "abort":
                log.reply("", "aborted")
            case "subagent.started" | "subagent.completed" | "subagent.failed":
                self._subagent(record, data)
            case "session.shutdown":
                log.keep(record, is_known=True)
                self._totals(data)
        log.keep(record, is_known=kind.startswith(_KNOWN))

    def _assistant(self, data: Record) -> None:
        log, calls = self.log, blocks(data.get("toolRequests"))
        log.note(model=string(data, "model"))
        log.reasoning(string(data, "reasoningText"))
        log.reply(text_of(data.get("content")), "tool_use" if calls else "stop")
        for call in calls:
            log.call(string(call, "toolCallId"), call.get("name"), call.get("arguments"))
        if (output := number(data, "outputTokens")) and not self.has_usage_records:
            self.has_output_counts = True
            log.usage(None, outputTokens=output)

    def _result(self, data: Record) -> None:
        call, failed = string(data, "toolCallId"), data.get("success") is False
        error, result = part(data, "error").get("message", data.get("error")), part(data, "result")
        failed |= bool(_FAILED_COMMAND.search((string(result, "content") or "")[-200:]))
        asked = self.log.result(call, result.get("content", error), failed=failed)
        if not (failed or self.is_handed_over):
            self._edit(call, asked, string(result, "detailedContent") or "")
            if not self.log.edits.has(call):
                for edit in parts(data, "fileEdits"):
                    self.log.edits.change(call, string(edit, "path"))

    def _edit(self, call: str | None, asked: Record, diff: str) -> None:
        edits, arguments = self.log.edits, part(asked, "arguments")
        path, tool = string(arguments, "path"), asked.get("name")
        match arguments.get("command") if tool == "str_replace_editor" else tool:
            case "create":
                edits.create(call, path, string(arguments, "file_text"))
            case "edit" | "str_replace" | "insert":
                old, new = (string(arguments, key) or "" for key in ("old_str", "new_str"))
                patch = diff if "\n@@ " in diff else old and hunks.of_replacements([(old, new)])
                edits.change(call, path, patch=patch)
            case "apply_patch":
                edits.apply_patch(call, text_of(arguments.get("input", asked.get("arguments"))))

    def _subagent(self, record: Record, data: Record) -> None:
        call = string(data, "toolCallId")
        agent = string(record, "agentId") or call
        if record["type"] != "subagent.started":
            status = record["type"].removeprefix("subagent.")
            self.log.add(events.JOB_STOP, {**data, "jobId": agent, "status": status})
        elif agent:
            session = self.subagent_session(agent)
            self.log.note_subagent(session, tool_call_id=call, agent=string(data, "agentName"))
            self.log.add(events.JOB_START, {**data, "jobId": agent})

    def _totals(self, data: Record) -> None:
        """After a resume, some releases count on and others start again."""
        earlier, self.totals = self.totals, part(data, "modelMetrics")
        runs_on = self.started == data.get("sessionStartTime") and all(
            number(part(self.totals, model, group), key) >= number(part(earlier, model, group), key)
            for model in earlier
            for group, key in (("requests", "count"), ("usage", "inputTokens"))
        )
        self.started = data.get("sessionStartTime")
        for index, model in enumerate(() if self.has_usage_records else self.totals):
            now, before = part(self.totals, model, "usage"), part(earlier, model, "usage")
            counts = {key: number(now, key) - runs_on * number(before, key) for key in _TOKENS}
            counts["outputTokens"] *= not self.has_output_counts
            self._usage(model, counts, f"usage{index or ''}")
        self.has_usage_records = self.has_output_counts = False

    def _usage(self, model: str | None, counts: dict[str, float], name: str = "usage") -> None:
        counts["inputTokens"] -= counts["cacheReadTokens"] + counts["cacheWriteTokens"]
        self.log.usage(model, name, **counts)

    def replay(self, event: Event) -> None:
        if event.type == events.TOOL_RESULT and event.payload.get("status") == "ok":
            call = string(event.payload, "toolCallId")
            self._edit(call, self.log.asked(call), "")
        if event.type != events.USAGE or "outputTokens" in event.payload:  # else from the totals
            self.has_output_counts |= event.type == events.USAGE
            self.log.copy(event)


FORMAT = transcript_format(Copilot)
