"""Turns a batch of Claude's transcript entries into events, edits and facts about the session."""

import os
import uuid
from collections.abc import Container, Iterable, Iterator

from .. import EditKind, Event, FileEdit, NewEvent
from .. import _claude as claude
from .. import _conversation as conversation
from .._content import Block, attachments_of, blocks, part, string, text_of
from .._conversation import TypedPayload
from . import _items

_ABORTED = TypedPayload("turn_end", {"outcome": "aborted"})


class Reader:
    """Reads the entries that follow `recent`, the last items of a session."""

    def __init__(self, session_id: str | None, recent: Iterable[Event] = ()) -> None:
        """`session_id` is the SDK's, and None for a subagent."""
        self.events: list[NewEvent] = []
        self.edits: list[FileEdit] = []
        self.turn: str | None = None
        self.first_prompt: str | None = None
        self.model: str | None = None
        self.forked_from: str | None = None
        self._session_id = session_id
        self._since = ""
        self._calls = conversation.ToolCalls()
        self._reply: str | None = None
        self._counted: dict[str, float] = {}
        self._stored: set[str | None] = set()
        for event in recent:
            list(self._meanings(event.payload))
            self._stored.add(string(event.payload, "uuid"))
            self.turn = event.turn_id
        self.edits.clear()
        self.first_prompt = self.model = self.forked_from = None

    def read(
        self, entries: Iterable[Block], stored_calls: Container[str] = (), since: str = ""
    ) -> None:
        """`stored_calls` have their events. An edit from before the time `since` is only named."""
        self._since = since
        queued: list[Block] = []  # these quote the next prompt, and so belong to its turn
        for entry in entries:
            name = string(entry, "uuid")
            if name and name in self._stored:
                continue
            self._stored.add(name)
            if entry.get("type") == "queue-operation":
                queued.append(entry)
                continue
            meanings = [
                meaning
                for meaning in self._meanings(entry)
                if meaning.type != "tool_call" or meaning.payload["id"] not in stored_calls
            ]
            self._keep(queued)
            self.events += _items.events_of(entry, meanings, self.turn, name)
        self._keep(queued)

    def _keep(self, entries: list[Block]) -> None:
        for entry in entries:
            self.events += _items.events_of(entry, [], self.turn, string(entry, "uuid"))
        entries.clear()

    def _meanings(self, entry: Block) -> Iterator[TypedPayload]:
        source = string(part(entry, "forkedFrom"), "sessionId") or string(entry, "requestSessionId")
        is_inherited = self._session_id is not None and source not in (None, self._session_id)
        if is_inherited:
            self.forked_from = source
        match entry:
            case {"isCompactSummary": True}:
                pass  # its event needs the numbers that the others get
            case {"type": "api-request-blob"}:
                pass  # a copy of a message, in transcripts that were read from disk
            case {"message": {"role": "assistant"}}:
                yield from self._assistant(entry, is_inherited=is_inherited)
            case {"message": {"role": "user", "content": content}}:
                yield from self._user(entry, blocks(content))
            case {"message": {"role": str(role), "content": content}} if text_of(content):
                yield conversation.message(role, text_of(content))
            case {"attachment": {"type": "queued_command", "prompt": content} as attachment}:
                if claude.is_queued_prompt(attachment):
                    yield _said(text_of(content), attachments_of(content))
                else:
                    yield from _context(text_of(content))
            case {"attachment": {"type": "max_turns_reached"}}:
                yield _ABORTED

    def _assistant(self, entry: Block, *, is_inherited: bool) -> Iterator[TypedPayload]:
        reply, failed = entry["message"], bool(entry.get("isApiErrorMessage"))
        if (model := string(reply, "model")) != claude.NO_MODEL:
            self.model = model or self.model
        elif not failed:
            return
        yield from conversation.claude_reply(reply, self._calls, failed=failed)
        if (reply_id := string(reply, "id")) is None or reply_id != self._reply:
            self._reply, self._counted = reply_id, {}
        spent, self._counted = claude.growth(entry, self._counted)
        if spent and not is_inherited:
            yield TypedPayload("provider_usage", spent | ({"model": model} if model else {}))

    def _user(self, entry: Block, content: list[Block]) -> Iterator[TypedPayload]:
        if results := [block for block in content if block.get("type") == "tool_result"]:
            for result in results:
                self._note_edit(entry, result)
            yield from conversation.claude_results(results, self._calls)
            yield from _context(text_of(content))
        elif claude.is_programs_own(entry):
            yield from _context(text_of(content))
        else:
            typed, injected = claude.separated(content)
            yield from self._sent(entry, typed, attachments_of(content))
            yield from _context(injected)

    def _sent(self, entry: Block, typed: str, attachments: list[Block]) -> Iterator[TypedPayload]:
        if command := claude.command_in(typed):
            name, words = command
            # The program answers those that begin with their name, and the model the others.
            if words and typed.startswith("<command-message>"):
                yield self._prompt(entry, words, attachments)
            yield conversation.command(name, typed)
        elif typed.startswith(claude.INTERRUPTED):
            yield from (conversation.note(typed, "interruption"), _ABORTED)
        elif typed.startswith(claude.NOT_TYPED):
            yield from _context(typed)
        elif typed or attachments:
            yield self._prompt(entry, typed, attachments)

    def _prompt(self, entry: Block, text: str, attachments: list[Block]) -> TypedPayload:
        self.turn = string(entry, "uuid") or str(uuid.uuid4())
        self.first_prompt = self.first_prompt or text
        return _said(text, attachments)

    def _note_edit(self, entry: Block, result: Block) -> None:
        """Only a new file comes with its content: entries lose an old one's line endings."""
        call = self._calls.open.get(string(result, "tool_use_id") or "")
        if not (call and self.turn) or call["name"] not in claude.EDITING_TOOLS:
            return
        arguments = part(call, "arguments")
        path = string(arguments, "file_path") or string(arguments, "notebook_path")
        if not path or result.get("is_error"):
            return
        kind: EditKind = "edit"
        content = None
        says_created = text_of(result.get("content")).startswith("File created")
        is_new = says_created or part(entry, "toolUseResult").get("type") == "create"
        if is_new and (string(entry, "timestamp") or "") >= self._since:
            kind, content = "create", string(arguments, "content")
        self.edits.append(
            FileEdit(
                turn_id=self.turn,
                tool_call_id=call["id"],
                file_path=os.path.join(string(entry, "cwd") or "", path),
                kind=kind,
                after_content=None if content is None else content.encode(errors="surrogatepass"),
            )
        )


def _said(text: str, attachments: list[Block]) -> TypedPayload:
    return conversation.message("user", text, attachments=attachments)


def _context(text: str) -> list[TypedPayload]:
    return [conversation.note(text)] if text else []
