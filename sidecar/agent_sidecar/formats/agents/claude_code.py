"""Claude Code's transcripts."""

import re
from collections.abc import Iterable
from pathlib import Path

from agent_sidecar_protocol._content import attachments_of, blocks, text_of
from agent_sidecar_protocol._conversation import claude_reply, claude_results

from ...store import events
from ..format import home_folder
from ..jsonl import Record, number, part, string
from .branches import Branches
from .event_writer import EventWriter
from .reader import UUID, Origin, Reader
from .transcript import transcript_format

_INTERRUPTED = "[Request interrupted"
_INJECTED = ("<command-", "<local-command-", "<bash-", "<system-reminder>", "<ide_", _INTERRUPTED)
_COMMAND = re.compile(r"<command-name>([^<]*)</command-name>")
_NO_MODEL = "<synthetic>"


class ClaudeCode(Reader):
    tool = "claude-code"

    def __init__(self, log: EventWriter, *, is_subagent: bool) -> None:
        super().__init__(log, is_subagent=is_subagent)
        self._branches = Branches(log)
        self._leaf: str | None = None
        self._command: tuple[str, int] | None = None
        self._sidechains: dict[str | None, str | None] = {}
        self._summaries: dict[str | None, str | None] = {}
        self._titles: dict[str, str | None] = {}

    @staticmethod
    def recognizes(record: Record) -> bool:
        marks = ("sessionId", "parentUuid", "leafUuid")
        kind = record.get("type")
        return kind == "file-history-snapshot" or (bool(kind) and any(m in record for m in marks))

    @staticmethod
    def origin(path: Path, head: list[Record]) -> Origin:
        session = next(filter(None, (string(record, "sessionId") for record in head)), None)
        chained = [record for record in head if "uuid" in record]
        if chained and all(record.get("isSidechain") for record in chained):
            agent = string(chained[0], "agentId") or string(chained[0], "uuid")
            return Origin(f"{agent}.{session}", session)
        # The file of a resumed session may begin with records that name the earlier one.
        return Origin(path.stem if UUID.fullmatch(path.stem) else session)

    def subagent_of(self, record: Record) -> str | None:
        if not record.get("isSidechain"):
            return None
        name, parent = string(record, "uuid"), string(record, "parentUuid")
        self._sidechains[name] = string(record, "agentId") or self._sidechains.get(parent, name)
        return self._sidechains[name]

    def subagent_files(self, path: Path, origin: Origin) -> Iterable[Path]:
        for folder in dict.fromkeys((path.stem, origin.id or "")):
            if folder == path.stem or UUID.fullmatch(folder):
                yield from sorted((path.parent / folder / "subagents").rglob("agent-*.jsonl"))
        for agent in filter(str.isalnum, self.subagents):  # where older releases put them
            yield path.with_name(f"agent-{agent}.jsonl")

    def read(self, record: Record) -> None:
        name = string(record, "uuid")
        self.log.begin(record, name)
        self.log.note_first(cwd=string(record, "cwd"))
        if name is None:
            self._read(record)
            return
        parent = string(record, "parentUuid") or string(record, "logicalParentUuid")
        is_root = record.get("parentUuid", "") is None and not parent and self._is_prompt(record)
        with self._branches.node(name, parent, is_root=is_root):
            self._read(record)

    def finish(self) -> None:
        # Parallel calls and hooks are siblings too, so only a prompt starts a branch.
        self._branches.settle(self._leaf, whole_turns=True)
        for leaf, summary in self._summaries.items():
            if leaf in self._branches:  # the others sum up other sessions
                self.log.note(title=summary)
        self.log.note(title=self._titles.get("customTitle") or self._titles.get("aiTitle"))

    def _read(self, record: Record) -> None:
        match record.get("type"):
            case "user":
                self._user(record, blocks(part(record, "message").get("content")))
                self._leaf = self.log.key
            case "assistant":
                self._assistant(record, part(record, "message"))
                self._leaf = self.log.key
            case "summary":
                self._summaries[string(record, "leafUuid")] = string(record, "summary")
            case "custom-title":
                self._titles["customTitle"] = string(record, "customTitle")
            case "ai-title":
                self._titles["aiTitle"] = string(record, "aiTitle")
        self.keep_if_unread(record)

    def _is_prompt(self, record: Record) -> bool:
        content = blocks(part(record, "message").get("content"))
        return (
            record.get("type") == "user"
            and not (record.get("isMeta") or record.get("isCompactSummary"))
            and all(block.get("type") != "tool_result" for block in content)
            and any(map(_is_typed, content))
        )

    def _user(self, record: Record, content: list[Record]) -> None:
        log = self.log
        if results := [block for block in content if block.get("type") == "tool_result"]:
            for block in results:
                self._result(block, part(record, "toolUseResult"))
            if rest := [block for block in content if block.get("type") != "tool_result"]:
                log.add("context", {"content": rest})
        elif record.get("isCompactSummary"):
            log.compaction(text_of(content), log.last)
        elif not self._is_prompt(record):
            self._not_a_prompt(content)
        elif self.is_subagent:
            log.task(text_of(content))
        else:
            self._command = None
            log.prompt(text_of(list(filter(_is_typed, content))), attachments_of(content))
            if injected := text_of([block for block in content if not _is_typed(block)]):
                log.add("context", {"content": injected})

    def _not_a_prompt(self, content: list[Record]) -> None:
        log, text = self.log, text_of(content)
        if text.startswith("<command-") and (command := _COMMAND.search(text)):
            log.add("command", {"name": command[1], "content": text})
            self._command = log.key, log.last
        elif text.startswith(_INTERRUPTED):
            log.add("interruption", {"content": text})
        elif not attachments_of(content):
            log.add("context", {"content": text})
        if text.startswith("<local-command-std"):
            self._command = None

    def _assistant(self, record: Record, message: Record) -> None:
        log = self.log
        if (model := string(message, "model")) != _NO_MODEL:
            log.note(model=model)
            self._start_commands_turn()
        for meaning in claude_reply(
            message, log.calls, failed=bool(record.get("isApiErrorMessage"))
        ):
            log.add(*meaning)
        self.keep_if_unread(record)
        usage = part(message, "usage")
        log.usage(
            string(message, "id"),
            inputTokens=number(usage, "input_tokens"),
            outputTokens=number(usage, "output_tokens"),
            cacheReadTokens=number(usage, "cache_read_input_tokens"),
            cacheWriteTokens=number(usage, "cache_creation_input_tokens"),
            cost=number(record, "costUSD"),
        )

    def _start_commands_turn(self) -> None:
        """Only the model's reply shows that a slash command started work."""
        if self._command:
            turn, first = self._command
            events.move_to_turn(self.log.db, first, self.log.last, turn)
            self.log.turn, self._command = turn, None

    def _result(self, block: Record, details: Record) -> None:
        call, failed = string(block, "tool_use_id"), bool(block.get("is_error"))
        arguments = part(self.log.calls.open, call or "", "arguments")
        for meaning in claude_results(block, self.log.calls):
            self.log.add(*meaning)
        if agent := string(details, "agentId"):
            self.subagents[agent] = {
                "tool_call_id": call,
                "agent": string(arguments, "subagent_type"),
                "title": string(arguments, "description"),
            }
        if not failed and (sides := _sides(details)):
            created = details.get("type") == "create"
            self.log.edit(call, string(details, "filePath"), *sides, created=created)


def _is_typed(block: Record) -> bool:
    text = string(block, "text") if block.get("type") == "text" else None
    return text is not None and not text.startswith(_INJECTED)


def _sides(details: Record) -> tuple[str | None, str] | None:
    """A file before and after a call, if its result holds enough to be sure."""
    before = string(details, "originalFileContents") or string(details, "originalFile")
    if details.get("type") in ("create", "update"):
        after = string(details, "content")
        return None if after is None else (before if details["type"] == "update" else None, after)
    if before is None:
        return None
    after = before
    for edit in blocks(details.get("edits")) or [details]:
        old = string(edit, "oldString" if edit is details else "old_string")
        new = string(edit, "newString" if edit is details else "new_string")
        if old is None or new is None or old not in after or (after and not old):
            return None
        everywhere = edit.get("replaceAll") or edit.get("replace_all")
        after = after.replace(old, new, -1 if everywhere else 1)
    return before, after


FORMAT = transcript_format(
    ClaudeCode, lambda: [home_folder("CLAUDE_CONFIG_DIR", ".claude") / "projects"]
)
