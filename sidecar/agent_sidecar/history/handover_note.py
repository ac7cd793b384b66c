"""The hand-over form of the resume context: what someone who takes over the work must know."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agent_sidecar_protocol import ErrorKind, Event, ResumeContext, SidecarError
from agent_sidecar_protocol.framing import well_formed

from ..store import events, summary
from ..store.database import Database
from ..support.redaction import redact_text
from .event_log import live_range
from .message_text import message_text

FEWEST_BYTES = 1_000

_HEADING_BYTES = 300
_SHORTEST_MESSAGE = 100
_GAP = "\n\n"
_CUT = "\n[…]\n"
_SLASH_COMMAND = re.compile(r"\s*(?:/[\w:-]+(?:\s|$)|<command-(?:name|message)>)")
_SPEAKERS = {"user": "User", "assistant": "Assistant"}


class _Part(NamedTuple):
    text: str
    sequence: int | None = None


def of_session(db: Database, files: list[str], prompt: str, max_bytes: int) -> ResumeContext:
    """`files` has a line for each changed file. `prompt` comes on top of `max_bytes`."""
    if max_bytes < FEWEST_BYTES:
        raise SidecarError(ErrorKind.INVALID_PARAMS, f"params.maxBytes: at least {FEWEST_BYTES}")
    reset = events.last_of(db, events.RESET)
    live = live_range(db, reset)
    task = _task(db, reset)
    fixed = []
    if task:
        fixed.append(_Part(f"## The task\n\n{message_text(task)}", task.sequence))
    if live.compaction:
        text = f"## Summary of the work\n\n{events.field(live.compaction, 'summary')}"
        fixed.append(_Part(text, live.compaction.sequence))
    if files:
        fixed.append(_Part("## Changed files\n\n" + "\n".join(f"- {line}" for line in files)))
    fixed = [part._replace(text=_clean(part.text)) for part in fixed]

    heading, title = _heading(db), "## Latest messages"
    room = max_bytes - _cost(heading) - _cost(title)
    after = max(live.after, task.sequence if task else 0)
    # The latest messages get all that the rest leaves, and a third at least.
    their_room = max(room // 3, room - sum(_cost(part.text) for part in fixed))
    latest = list(_latest(db, after, their_room))[::-1]
    parts = _shared(fixed, room - sum(_cost(part.text) for part in latest))
    if latest:
        parts += [_Part(title), *latest]

    text = prompt
    if parts:
        ending = [f"## New prompt\n\n{prompt}"] if prompt else []
        text = _GAP.join([heading, *(part.text for part in parts), *ending])
    quoted = [(part.text, part.sequence) for part in parts if part.sequence]
    return ResumeContext(
        text=well_formed(text),
        lines=[text for text, _ in quoted],
        selected=[sequence for _, sequence in quoted],
        warnings=live.warnings,
    )


def _task(db: Database, reset: int) -> Event | None:
    """The first prompt that is no slash command, or else the first of those."""
    command = None
    for event in events.every(db, events.MESSAGE):
        if _is_prompt(event, reset):
            if not _SLASH_COMMAND.match(message_text(event)):
                return event
            command = command or event
    return command


def _is_prompt(event: Event, reset: int) -> bool:
    is_live = event.sequence > reset and not event.abandoned
    return is_live and events.field(event, "role") == "user" and bool(message_text(event).strip())


def _heading(db: Database) -> str:
    about = summary.read(db)
    where = f", which ran in {about.cwd}" if about.cwd else ""
    return _cut(_clean(f"You are taking over from session {about.id!r}{where}."), _HEADING_BYTES)


def _latest(db: Database, after: int, room: int) -> Iterator[_Part]:
    """Newest first. No message takes more than half of the room."""
    longest = room // 2
    for event in events.backward(db, [events.MESSAGE], after):
        speaker, said = _SPEAKERS.get(str(events.field(event, "role"))), message_text(event).strip()
        if room < _SHORTEST_MESSAGE:
            return
        if speaker and said:
            text = _cut(f"{speaker}: {_clean(said)}", min(room, longest) - len(_GAP))
            room -= _cost(text)
            yield _Part(text, event.sequence)


def _shared(parts: list[_Part], room: int) -> list[_Part]:
    """Short parts stay whole, and the long ones share the rest equally."""
    fitted: dict[_Part, _Part] = {}
    for part in sorted(parts, key=lambda part: _cost(part.text)):
        text = _cut(part.text, room // (len(parts) - len(fitted)) - len(_GAP))
        fitted[part] = part._replace(text=text)
        room -= _cost(text)
    return [fitted[part] for part in parts]


def _clean(text: str) -> str:
    """Done before any cut, which could hide a secret from the rules that find it."""
    return well_formed(redact_text(text)).strip()


def _cost(text: str) -> int:
    return len(text.encode()) + len(_GAP)


def _cut(text: str, limit: int) -> str:
    """The middle goes, since requirements and verdicts often come last."""
    if len(data := text.encode()) <= limit:
        return text
    half = (limit - len(_CUT.encode())) // 2
    return _CUT.join(piece.decode(errors="ignore") for piece in (data[:half], data[-half:]))
