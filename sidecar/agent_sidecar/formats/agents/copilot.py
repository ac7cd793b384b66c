"""The event logs of Copilot's command line."""

from pathlib import Path

from agent_sidecar_protocol._content import blocks, text_of

from ..format import home_folder
from ..jsonl import Record, number, part, string
from .reader import Origin, Reader
from .transcript import transcript_format

_FAMILIES = ("session.", "system.", "user.", "assistant.", "tool.", "subagent.")


class Copilot(Reader):
    tool = "copilot"

    @staticmethod
    def recognizes(record: Record) -> bool:
        return (string(record, "type") or "").startswith(_FAMILIES) and "data" in record

    @staticmethod
    def origin(path: Path, head: list[Record]) -> Origin:
        starts = (part(record, "data") for record in head if record.get("type") == "session.start")
        return Origin(string(next(starts, {}), "sessionId"))

    def subagent_of(self, record: Record) -> str | None:
        if (string(record, "type") or "").startswith("subagent."):
            return None
        return string(record, "agentId") or string(part(record, "data"), "parentToolCallId")

    def read(self, record: Record) -> None:
        log, data = self.log, part(record, "data")
        log.begin(record, string(record, "id"))
        match record.get("type"):
            case "session.start" | "session.resume":
                log.note_first(cwd=string(part(data, "context"), "cwd"))
                log.note(model=string(data, "selectedModel"))
            case "session.title_changed":
                log.note(title=string(data, "title"))
            case "user.message" if self.is_subagent:
                log.task(text_of(data.get("content")))
            case "user.message":
                log.prompt(text_of(data.get("content")), data.get("attachments"))
            case "assistant.message":
                self._assistant(data)
            case "tool.execution_complete":
                self._result(data)
            case "session.compaction_complete" if summary := string(data, "summaryContent"):
                log.compaction(summary, log.last)
            case "session.error":
                log.add("error", data)
            case "abort":
                log.reply("", "aborted")
            case "subagent.started" | "subagent.completed" | "subagent.failed":
                self._subagent(record, data)
            case "session.shutdown":
                self.keep_if_unread(record)
                self._input_usage(data)
        self.keep_if_unread(record)

    def _assistant(self, data: Record) -> None:
        log, calls = self.log, blocks(data.get("toolRequests"))
        log.note(model=string(data, "model"))
        log.reasoning(string(data, "reasoningText"))
        log.reply(text_of(data.get("content")), "tool_use" if calls else "stop")
        for call in calls:
            log.call(string(call, "toolCallId"), string(call, "name"), call.get("arguments"))
        log.usage(outputTokens=number(data, "outputTokens"))

    def _result(self, data: Record) -> None:
        call, failed = string(data, "toolCallId"), data.get("success") is False
        error = part(data, "error").get("message", data.get("error"))
        asked = self.log.result(call, part(data, "result").get("content", error), failed=failed)
        if asked.get("name") == "create" and not failed:
            arguments = part(asked, "arguments")
            path, content = string(arguments, "path"), string(arguments, "file_text")
            self.log.edit(call, path, None, content, created=True)

    def _subagent(self, record: Record, data: Record) -> None:
        call = string(data, "toolCallId")
        agent = string(record, "agentId") or call
        if record["type"] != "subagent.started":
            status = record["type"].removeprefix("subagent.")
            self.log.add("specialist_stop", {**data, "jobId": agent, "status": status})
        elif agent:
            self.subagents[agent] = {"tool_call_id": call, "agent": string(data, "agentName")}
            self.log.add("specialist_start", {**data, "jobId": agent})

    def _input_usage(self, data: Record) -> None:
        """A reply tells only its output. The rest comes as totals, when the program ends."""
        models = [part(data, "modelMetrics", name, "usage") for name in part(data, "modelMetrics")]
        total, read, written = (
            sum(number(usage, name) for usage in models)
            for name in ("inputTokens", "cacheReadTokens", "cacheWriteTokens")
        )
        self.log.usage(
            str(data.get("sessionStartTime")),
            inputTokens=total - read - written,
            cacheReadTokens=read,
            cacheWriteTokens=written,
        )


FORMAT = transcript_format(
    Copilot, lambda: [home_folder("COPILOT_HOME", ".copilot") / "session-state"]
)
