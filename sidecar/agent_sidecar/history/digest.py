"""The resume context: which events a resumed run is told of, and the prompt around them."""

from agent_sidecar_protocol import ResumeContext
from agent_sidecar_protocol.framing import well_formed

from ..store import events, summary
from ..store.database import Database
from . import digest_lines
from .event_log import LiveRange, since_reset

MAX_EVENTS = 80
MAX_TOOL_EVENTS = 24

_CONVERSATION = (
    events.MESSAGE,
    events.COMPACTION,
    "error",
    "session_fork",
    "session_child",
    "specialist_start",
    "specialist_stop",
)


def of_session(db: Database, session: str, prompt: str) -> ResumeContext:
    found = summary.read(db)
    return resume_context(db, session, found.parent if found.kind == "fork" else None, prompt)


def resume_context(
    db: Database, session: str, forked_from: str | None, prompt: str
) -> ResumeContext:
    live = since_reset(db)
    selected = _select(db, live)
    chosen = (events.read(db, sequence) for sequence in selected)
    lines = [digest_lines.line(event.sequence, event.type, event.payload) for event in chosen]
    text = prompt
    if lines:
        origin = "" if forked_from is None else f", a fork of session {forked_from!r}"
        parts = [f"You are continuing session {session!r}{origin}.", "", "Earlier events:", *lines]
        text = "\n".join([*parts, "", "New prompt:", prompt] if prompt else parts)
    return ResumeContext(
        text=well_formed(text), lines=lines, selected=selected, warnings=live.warnings
    )


def _select(db: Database, live: LiveRange) -> list[int]:
    conversation = events.newest(db, _CONVERSATION, MAX_EVENTS, live.after)
    if live.compaction:
        first = live.compaction.sequence
        others = [sequence for sequence in conversation if sequence != first]
        conversation = [first, *others[1 - MAX_EVENTS :]]
    # Tool work that an answer has followed is summed up by that answer.
    unanswered = events.newest(
        db,
        (events.TOOL_CALL, events.TOOL_RESULT),
        min(MAX_TOOL_EVENTS, MAX_EVENTS - len(conversation)),
        max(live.after, events.last_message_by(db, "assistant")),
    )
    if unanswered:
        return sorted(conversation + unanswered)
    return conversation or events.newest(db, None, MAX_EVENTS, live.after)
