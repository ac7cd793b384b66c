"""Each event as one reader of a conversation is to see it."""

import hashlib
import re
from typing import Any

import attrs

from agent_sidecar_protocol import Event

from ..store import events, roles
from ..store.database import Database
from ..store.events import JOB_START, JOB_STOP, MESSAGE, TOOL_RESULT
from . import parts
from .conversation import REASONING, RUNNING, TASK
from .job_reports import CallOfChild, Exchange, names_a_job
from .message_text import message_text
from .turn_state import RESTORED, call_id, interrupted_result, tool_name

_MAX_ID_LENGTH = 40  # OpenAI's chat API has the lowest limit


@attrs.frozen(kw_only=True)
class View:
    """Who is reading."""

    for_api: bool = False
    """Whether replies stay whole, and the notes and tasks that are no `message` count."""
    signer: str | None = None
    """The provider whose reasoning is wanted."""
    is_watcher: bool = False
    """Whether another live process runs the session."""
    call_of_child: CallOfChild = lambda child: None


class Viewing:
    def __init__(self, db: Database, view: View) -> None:
        self._db, self._view = db, view

    def shown(self, event: Event) -> Event | None:
        """The event as this reader is to see it, if at all."""
        if event.type == TOOL_RESULT:
            return event
        if not isinstance(event.payload, dict):
            return None
        if event.type == MESSAGE:
            if events.is_partial(event.payload) and self._is_under_way(event):
                event = _without(event, "stopReason")
            return _without_blanks(event) if isinstance(event.payload.get("role"), str) else None
        if event.type == REASONING:
            thought = parts.thought(event.payload)
            return event if thought and thought.provider == self._view.signer else None
        if event.type == TASK:
            return None if self._is_also_a_prompt(event) else event
        is_of_job = event.type in (JOB_START, JOB_STOP)
        return event if not is_of_job or names_a_job(event) else None

    def _is_also_a_prompt(self, init: Event) -> bool:
        if not isinstance(task := events.field(init, "task"), str):
            return True
        near = (find(self._db, init.sequence) for find in (roles.prompt_after, roles.prompt_before))
        return any(task in message_text(events.read(self._db, n)) for n in near if n)

    def pair(self, exchange: Exchange, used_ids: set[str]) -> list[Event]:
        """A call and its result, under an id that is not among `used_ids` and is added there."""
        call = exchange.call
        unique = call_id(call) and _acceptable(call_id(call))
        while not unique or unique in used_ids:
            unique = _acceptable(f"{unique}_{call.sequence}")
        used_ids.add(unique)
        result = exchange.result or self._made_up_result(call)
        return [_with(call, id=unique), _with(result, toolCallId=unique)]

    def _made_up_result(self, call: Event) -> Event:
        payload = interrupted_result(call_id(call), tool_name(call))
        if self._is_under_way(call):
            payload |= {"status": RUNNING, "output": "The call is still running."}
        return attrs.evolve(call, sequence=0, type=TOOL_RESULT, payload=payload, id=None)

    def _is_under_way(self, event: Event) -> bool:
        """Whether an unfinished event is of the turn that a live owner is running."""
        if not self._view.is_watcher:
            return False
        db = self._db
        ended = events.last_of(db, events.TURN_END, RESTORED, "session_exit")
        if event.sequence <= max(ended, events.inherited_through(db), events.imported_through(db)):
            return False
        if (prompt := events.last_message_by(db, "user")) < event.sequence:
            return True
        return event.turn_id is not None and event.turn_id == events.read(db, prompt).turn_id


def _without_blanks(message: Event) -> Event | None:
    """The message less its blank text, which model APIs refuse. None if nothing else is left."""
    content, attachments = (events.field(message, key) for key in ("content", "attachments"))
    if isinstance(content, list):
        content = [block for block in content if not _is_blank(block)]
    if content and not _is_blank(content):
        return _with(message, content=content)
    if isinstance(attachments, list) and attachments:
        return _with(_without(message, "attachments"), content=attachments)
    return None


def _is_blank(block: Any) -> bool:
    text = block.get("text") if isinstance(block, dict) else block
    return isinstance(text, str) and not text.strip()


def _acceptable(call: str) -> str:
    """A call's id as every model API takes it. Different ids stay different."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", call)
    if plain == call and len(call) <= _MAX_ID_LENGTH:
        return call
    digest = hashlib.sha256(ascii(call).encode()).hexdigest()[:10]
    return f"{plain[: _MAX_ID_LENGTH - 11]}_{digest}"


def _with(event: Event, **fields: Any) -> Event:
    payload = event.payload if isinstance(event.payload, dict) else {}
    return attrs.evolve(event, payload={**payload, **fields})


def _without(event: Event, key: str) -> Event:
    return attrs.evolve(event, payload={k: v for k, v in event.payload.items() if k != key})
