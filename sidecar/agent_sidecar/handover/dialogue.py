"""A history as every agent can take it: the user's texts, and answers with their calls."""

import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import attrs

from ..history import apis, conversation, messages
from ..history.job_reports import CallOfChild
from ..history.parts import Media, Part, Thought
from ..store.database import Database
from ..support.wording import count

_NOTE_BYTES = 100
"""How much longer than `apis.LEFT_OUT` the note on what is left out can be."""
_NO_MEDIA = "[An attachment is left out.]"
# What an agent tells its model about itself and its tools, which would mislead another.
_AGENTS_OWN = re.compile(r"\s*<(session_context|system-reminder)>.*</\1>\s*", re.DOTALL)


@attrs.frozen
class Prompt:
    text: str


@attrs.frozen
class Call:
    id: str
    name: str
    arguments: dict[str, Any]
    output: str
    failed: bool


@attrs.frozen
class Answer:
    """It has a text, calls, or both."""

    text: str
    calls: list[Call]


Message = Prompt | Answer


def of_session(
    db: Database, max_bytes: int, call_of_child: CallOfChild
) -> tuple[list[Message], list[str]]:
    """The messages, and in words each thing that was left out of them."""
    found = messages.excerpt(db, _AS_TEXT, max_bytes - _NOTE_BYTES, call_of_child)
    amounts = ((found.messages_left_out, "earlier message"), (found.calls_left_out, "tool call"))
    gone = " and ".join(count(number, noun) for number, noun in amounts if number)
    note = f"[Left out here, to fit the context: {gone or 'earlier notes'}.]"
    entries = [
        conversation.Said("user", [note]) if entry == _GAP else entry for entry in found.entries
    ]
    dialogue = _joined(_messages(entries))
    if dialogue and isinstance(dialogue[0], Answer):
        dialogue.insert(0, Prompt(apis.LEFT_OUT))
    media = sum(isinstance(part, Media) for entry in entries for part in _parts(entry))
    left_out = {
        f"{gone}, to fit {max_bytes:,} bytes": gone,
        f"the middle of long texts, to fit {max_bytes:,} bytes": found.is_clipped,
        count(media, "attachment"): media,
        "the system prompt, since the agent has its own": any(map(_is_system, entries)),
    }
    return dialogue, [words for words, applies in left_out.items() if applies]


def _messages(entries: Iterable[conversation.Entry]) -> Iterator[Message]:
    for entry in entries:
        if isinstance(entry, conversation.Reply):
            calls = [
                Call(_new_call_id(), call.name, call.arguments, _text(call.output), call.failed)
                for call in entry.calls
            ]
            yield Answer(_text(one for one in entry.items if isinstance(one, Part)), calls)
        elif not _is_system(entry) and not _AGENTS_OWN.fullmatch(text := _text(entry.parts)):
            yield Prompt(text)


def _joined(dialogue: Iterable[Message]) -> list[Message]:
    """Some APIs refuse two answers with nothing between them."""
    found: list[Message] = []
    for message in dialogue:
        last = found[-1] if found else None
        if isinstance(message, Answer) and isinstance(last, Answer) and not last.calls:
            found[-1] = Answer("\n\n".join(filter(None, [last.text, message.text])), message.calls)
        else:
            found.append(message)
    return found


def _parts(entry: conversation.Entry) -> list[Part | Thought | conversation.Call]:
    if isinstance(entry, conversation.Said):
        return [*entry.parts]
    return [*entry.items, *(part for call in entry.calls for part in call.output)]


def _is_system(entry: conversation.Entry) -> bool:
    return isinstance(entry, conversation.Said) and entry.role != "user"


def _text(parts: Iterable[Part]) -> str:
    return "\n".join(part if isinstance(part, str) else _NO_MEDIA for part in parts)


def _new_call_id() -> str:
    return f"call_{secrets.token_hex(12)}"


def _as_counted(entries: Sequence[conversation.Entry]) -> apis.Request:
    """The budget counts only what is handed over."""
    return apis.Request([attrs.asdict(message) for message in _messages(entries)])


_AS_TEXT = apis.Api(_as_counted, signer=None)
_GAP = conversation.Said("user", [apis.LEFT_OUT])
