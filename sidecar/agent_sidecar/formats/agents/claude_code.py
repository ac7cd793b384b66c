"""Claude Code's transcripts."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import attrs

from agent_sidecar_protocol import Event
from agent_sidecar_protocol import _claude as claude
from agent_sidecar_protocol import _conversation as conversation
from agent_sidecar_protocol._content import attachments_of, blocks, text_of

from ...store import events, turn_events
from .. import jsonl
from ..homes import UUID
from ..jsonl import Record, part, string
from ..transcripts.declaring import transcript_format
from ..transcripts.reader import Origin
from . import claude_edits
from .handed_over import HandoverReader

_NO_REPLY = "No response requested."
# Copies of the system prompt, the tool list and the history, which make up most of a short file.
_REPEATED = ("api-request-shape", "api-request-blob")
_KNOWN = re.compile(
    "user|assistant|system|attachment|progress|summary|tag|mode|pr-link|queue-operation|last-prompt"
    "|tools-used|call-started|atis-latch|api-request.*|file-history-.*|agent-.*|.*-(title|mode|state)"
)


@attrs.define
class ClaudeCode(HandoverReader):
    tool = "claude-code"

    last_record: str | None = None
    detour: str | None = None
    """A record of an earlier turn that the latest ones hang on. A prompt there starts a branch."""
    command: list[str] | None = None
    """The key and words of a slash command that has not been answered yet."""
    reply: str | None = None
    counted: dict[str, float] = attrs.Factory(dict)
    """Each record of a reply repeats its running totals. These have been stored."""
    summaries: dict[str, str] = attrs.Factory(dict)
    """Titles, by the record that they sum up, which may be another session's."""
    first_kept: str | None = None
    """The first record that the latest compaction has left in place."""
    sidechains: dict[str, str] = attrs.Factory(dict)
    """The subagent of each chain's last record, in files that do not name it."""

    @staticmethod
    def recognizes(record: Record) -> bool:
        marks, kind = ("sessionId", "parentUuid", "leafUuid"), record.get("type")
        return kind == "file-history-snapshot" or (bool(kind) and any(m in record for m in marks))

    @staticmethod
    def origin_of(path: Path, head: list[Record]) -> Origin:
        session = next(filter(None, (string(record, "sessionId") for record in head)), None)
        chained = [record for record in head if "uuid" in record]
        if chained and all(record.get("isSidechain") for record in chained):
            agent = string(chained[0], "agentId") or string(chained[0], "uuid")
            return Origin(f"{agent}.{session}", session)
        # The file of a resumed session may begin with records that name the earlier one.
        return Origin(path.stem if UUID.fullmatch(path.stem) else session)

    def read_beside(self, path: Path) -> None:
        if self.origin.is_subagent and path.name.startswith("agent-"):
            with suppress(OSError):
                meta = jsonl.parse(path.with_suffix(".meta.json").read_bytes()) or {}
                agent, call = string(meta, "agentType"), string(meta, "toolUseId")
                self.log.note(agent=agent, tool_call_id=call)
                self.log.title("generated", string(meta, "description"))

    def subagent_of(self, record: Record) -> str | None:
        if not record.get("isSidechain"):
            return None
        if not (agent := string(record, "agentId")):
            name, parent = string(record, "uuid") or "", string(record, "parentUuid")
            latest = next(reversed(self.sidechains.values()), name)  # for a sibling of a record
            agent = self.sidechains[name] = self.sidechains.pop(parent, latest) if parent else name
        return self.subagent_session(agent)

    def subagent_files(self, path: Path) -> Iterable[Path]:
        for folder in dict.fromkeys((path.stem, self.origin.id or "")):
            if folder == path.stem or UUID.fullmatch(folder):
                yield from sorted((path.parent / folder / "subagents").rglob("agent-*.jsonl"))
        agents = (session.partition(".")[0] for session in self.log.progress.subagents)
        for agent in filter(str.isalnum, agents):  # where older releases put them
            yield path.with_name(f"agent-{agent}.jsonl")

    def read(self, record: Record) -> None:
        log, name, kind = self.log, string(record, "uuid"), string(record, "type") or ""
        if kind in _REPEATED:
            log.pass_over(name, record.get("timestamp"))
            return
        log.begin(name, record.get("timestamp"))
        self.look_for_mark(record)
        log.note_first(cwd=string(record, "cwd"))
        log.note_version(string(record, "version"))
        if name:
            is_repeated = not (log.is_new or log.replayed)
            if not is_repeated:
                self._follow(string(record, "parentUuid"))
            self.last_record = name
            log.title("generated", self.summaries.pop(name, None))
            if is_repeated:
                return
            self._note_fork(record)
        self._read(kind, record)
        log.keep(record, is_known=bool(_KNOWN.fullmatch(kind)))

    def _read(self, kind: str, record: Record) -> None:
        log, attachment = self.log, part(record, "attachment")
        match kind, attachment.get("type") or record.get("subtype"):
            case "user", _:
                self._user(record, blocks(part(record, "message").get("content")))
            case "assistant", _:
                self._assistant(record, part(record, "message"))
            case "attachment", "queued_command":
                self._queued(attachment)
            case "attachment", "prompt_snapshot":
                record["attachment"] = {"type": "prompt_snapshot"}
            case "system", "compact_boundary":
                self.first_kept = claude.first_kept(record)
            case "summary", _ if summary := string(record, "summary"):
                if log.before(leaf := string(record, "leafUuid") or "") is None:
                    self.summaries[leaf] = summary
                else:
                    log.title("generated", summary)
            case "custom-title", _:
                log.title("named", string(record, "customTitle"))
            case "ai-title", _:
                log.title("generated", string(record, "aiTitle"))

    def _follow(self, parent: str | None) -> None:
        """Parallel calls and hooks are siblings too, so only a parent in another turn counts."""
        is_next = parent is None or parent == self.last_record
        if not is_next and (span := events.span_of(self.log.db, parent or "")):
            self.detour = None if span[2] == self.log.progress.turn else parent

    def _leave_branch(self, *, is_root: bool = False) -> None:
        span = events.span_of(self.log.db, self.detour) if self.detour else None
        if span or (is_root and self.log.progress.turn):
            self.log.go_back_to(span[1] if span else 0)
        self.detour = None

    def _note_fork(self, record: Record) -> None:
        if self.origin.is_subagent:
            return
        named = string(record, "requestSessionId") or string(record, "sessionId")
        source = string(part(record, "forkedFrom"), "sessionId") or named
        self.log.progress.is_inherited = source not in (None, self.origin.id)
        if self.log.progress.is_inherited:
            self.log.note(parent=source, kind="fork")

    def _user(self, record: Record, content: list[Record]) -> None:
        log, text = self.log, text_of(content)
        if results := [block for block in content if block.get("type") == "tool_result"]:
            for block in results:
                self._result(block, part(record, "toolUseResult"))
            log.context([block for block in content if block.get("type") != "tool_result"])
        elif self.is_handed_over:
            self.handed_over_prompt(text)
        elif record.get("isCompactSummary"):
            kept, self.first_kept = log.before(self.first_kept), None
            log.compaction(text, log.last if kept is None else kept)
        elif claude.is_programs_own(record):
            log.context(text)
        else:
            self._sent(content, is_root=record.get("parentUuid", "") is None)

    def _sent(self, content: list[Record], *, is_root: bool = False) -> None:
        """A user record that no flag marks as the program's own."""
        log, (typed, injected) = self.log, claude.separated(content)
        if command := claude.command_in(typed):
            name, words = command
            log.add(*conversation.command(name, typed))
            self.command = None if words is None else [log.key, words]
        elif typed.startswith(claude.INTERRUPTED):
            log.add(*conversation.note(typed, "interruption"))
        elif typed.startswith(claude.NOT_TYPED):
            log.context(typed)
            self.command = None if typed.startswith("<local-command-std") else self.command
        elif self.origin.is_subagent and typed:
            log.task(typed)
        elif typed or attachments_of(content):
            self._leave_branch(is_root=is_root)
            self.command = None
            log.prompt(typed, attachments_of(content))
        log.context(injected)

    def _queued(self, attachment: Record) -> None:
        """What was typed while the agent worked. It joins the turn that is under way."""
        content = blocks(attachment.get("prompt"))
        text, images = text_of(content), attachments_of(content)
        if claude.is_queued_prompt(attachment) and not self.origin.is_subagent:
            self.log.prompt(text, images, self.log.progress.turn)
        else:
            self.log.context(text)

    def _assistant(self, record: Record, message: Record) -> None:
        log, model = self.log, string(message, "model")
        failed = bool(record.get("isApiErrorMessage"))
        if model == claude.NO_MODEL and not failed:
            return
        self._leave_branch()
        self._answer_command()
        log.note(model=None if model == claude.NO_MODEL else model)
        for meaning in conversation.claude_reply(message, conversation.ToolCalls(), failed=failed):
            log.add(*meaning)
        if not log.replayed:
            self._usage(record, message)

    def _answer_command(self) -> None:
        """Only the model's reply shows that a slash command was a request."""
        if self.command and (before := self.log.before(self.command[0])) is not None:
            turn, words = self.command
            turn_events.move_to_turn(self.log.db, before + 1, self.log.last, turn)
            self.log.prompt(words, turn=turn, name="prompt")
        self.command = None

    def _usage(self, record: Record, message: Record) -> None:
        if (reply := string(message, "id")) is None or reply != self.reply:
            self.reply, self.counted = reply, {}
        growth, self.counted = claude.growth(record, self.counted)
        self.log.usage(None, **growth)

    def _result(self, block: Record, details: Record) -> None:
        call, failed = string(block, "tool_use_id"), bool(block.get("is_error"))
        asked = self.log.result(call, block.get("content"), failed=failed)
        arguments = part(asked, "arguments")
        if agent := string(details, "agentId"):
            self.log.note_subagent(
                self.subagent_session(agent),
                tool_call_id=call,
                agent=string(arguments, "subagent_type"),
                title=string(arguments, "description"),
            )
        if not (failed or self.is_handed_over):
            claude_edits.store(self.log.edits, call, asked, text_of(block.get("content")), details)

    def is_injected(self, event: Event) -> bool:
        return _is_prompt(event) and text_of(event.payload.get("content")).startswith(
            claude.NOT_TYPED
        )

    def replay(self, event: Event) -> None:
        log, payload = self.log, event.payload
        text = text_of(payload.get("content"))
        hides_prompt = (
            event.type == "context"
            and claude.LEADING_NOTE.match(text)
            and claude.separated(blocks(text))[0]
        )
        if _is_prompt(event) or event.type == "command" or hides_prompt:
            self._sent(blocks(payload.get("content")) + blocks(payload.get("attachments")))
        elif event.type == events.TOOL_RESULT and payload.get("status") == "ok":
            call = string(payload, "toolCallId")
            claude_edits.store(log.edits, call, log.asked(call), text_of(payload.get("output")), {})
            log.copy(event)
        elif (event.type, text) != (events.MESSAGE, _NO_REPLY):
            if event.type in events.CONVERSATION or event.type == "reasoning":
                self._answer_command()
            elif text.startswith("<local-command-std"):
                self.command = None
            log.copy(event)


def _is_prompt(event: Event) -> bool:
    return event.type == events.MESSAGE and events.field(event, "role") == "user"


def _is_look_alike(head: list[Record]) -> bool:
    """Qwen Code has the same envelope around messages of another form."""
    return any("parts" in part(record, "message") for record in head)


FORMAT = transcript_format(
    ClaudeCode,
    recognizes=lambda file: (
        any(map(ClaudeCode.recognizes, file.head)) and not _is_look_alike(file.head)
    ),
)
