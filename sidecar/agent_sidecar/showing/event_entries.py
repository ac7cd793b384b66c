"""The entry for each type of event that stands alone. Calls and results are in `calls`."""

import re
from typing import Any

from ..history.message_text import payload_text
from . import calls
from .entries import Entry, Kind, short
from .values import first, get, items, media, words

_UNSHOWN = ("provider_usage", "source_record", "sdk_item", "message_delta")
_STOPS = {"aborted": "cut short", "error": "failed"}
_TAG = re.compile(r"</?(?:command|local-command|bash|system|ide)[-_][a-z_]+>")
_ECHO = re.compile(r"<command-(name|message)>[^<]*</command-\1>")


def is_shown(type: str) -> bool:
    return type not in _UNSHOWN


def entry_of(type: str, payload: Any) -> Entry | None:
    """None where there is nothing to read."""
    match type:
        case "message":
            return _message(payload)
        case "reasoning":
            text = payload_text(payload).strip()
            return Entry("reasoning", "Reasoning", _gist(text), prose=text) if text else None
        case "session_compaction":
            summary = first(payload, "summary")
            return Entry("compaction", "Compacted", "a summary replaces the above", prose=summary)
        case "reset_boundary":
            return Entry("compaction", "Cleared", "the conversation starts afresh")
        case "interruption":
            return _note("interruption", "Interrupted", payload_text(payload))
        case "error":
            return _note("error", "Error", first(payload, "message", "error") or words(payload))
        case "turn_end" if (outcome := first(payload, "outcome")) in ("aborted", "failed"):
            reason = words(get(payload, "error"))
            if outcome == "failed":
                return _note("error", "The turn failed", reason)
            return _note("interruption", "Interrupted", reason)
        case "session_exit" if (how := first(payload, "kind")) != "normal":
            return _note("interruption", "The agent ended", first(payload, "reason") or how)
        case "turn_end" | "session_exit":
            return None
        case "tombstone":
            return Entry("interruption", "The subagent was stopped")
        case "turn_restored":
            return Entry("notice", "The turn was restored")
        case "session_fork":
            return Entry("notice", "Forked from", short(first(payload, "parentSessionId")))
        case "command":
            text = _TAG.sub("", _ECHO.sub("", payload_text(payload))).strip()
            return _note("command", "Command", f"{first(payload, 'name')} {text}")
        case "context":
            return _note("context", "Context", _TAG.sub("", payload_text(payload)))
        case "session_init":
            return Entry(
                "prompt", "Task", short(first(payload, "agent")), prose=first(payload, "task")
            )
        case "session_child" | "specialist_start":
            return Entry("subagent", "Subagent started", _job(payload))
        case "specialist_stop":
            told = words([get(payload, key) for key in ("error", "summary", "output")])
            return Entry("subagent", "Subagent ended", _job(payload), calls.status(payload), told)
        case "plan":
            if steps := items(get(payload, "entries") or get(payload, "plan", "entries")):
                progress, lines = calls.plan(steps)
                return Entry("plan", "Plan", progress, output=lines)
            is_removed = first(payload, "sessionUpdate") == "plan_removed"
            text = first(get(payload, "plan"), "content", "uri")
            return Entry("plan", "Plan", "removed" if is_removed else "", prose=text)
        case "permission_request":
            about = first(get(payload, "toolCall"), "title", "kind") or first(payload, "title")
            return Entry("permission", "Permission asked", short(about))
        case "permission_response":
            chosen = first(payload, "optionId", "outcome") or words(get(payload, "error"))
            return Entry("permission", "Permission answered", short(chosen))
        case "agent_update":
            name = first(payload, "sessionUpdate").replace("_", " ")
            return Entry("notice", "Agent update", short(name), output=words(payload))
    return Entry("notice", "Event", short(type), output=words(payload))


def _message(payload: Any) -> Entry | None:
    blocks = items(get(payload, "content")) + items(get(payload, "attachments"))
    text = "\n\n".join(filter(None, (payload_text(payload).strip(), *map(media, blocks))))
    role, status = first(payload, "role"), _STOPS.get(first(payload, "stopReason"), "")
    if not text and not status:
        return None
    if role in ("system", "developer"):
        return _note("context", role.capitalize(), text)
    label = short(role).capitalize() or "Message"
    return Entry("prompt" if role == "user" else "reply", label, status=status, prose=text)


def _note(kind: Kind, label: str, text: str) -> Entry:
    """Text that does not fit on the line is given whole beneath it."""
    text = words(text).strip()
    return Entry(kind, label, short(text), output="" if short(text) == text else text)


def _gist(markdown: str) -> str:
    return short(markdown.partition("\n")[0].strip("*# "))


def _job(payload: Any) -> str:
    names = (
        "description",
        "agentDisplayName",
        "agent",
        "task",
        "jobId",
        "childSessionId",
        "session",
    )
    return short(first(payload, *names))
