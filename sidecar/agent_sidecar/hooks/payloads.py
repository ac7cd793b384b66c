"""What each agent gives a hook, and how a hook tells its model something."""

import json
import os
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from ..formats import homes

Moment = Literal["prompt", "stop", "exit"]

_LIKE_CLAUDE: dict[str, Moment] = {
    "UserPromptSubmit": "prompt",
    "Stop": "stop",
    "SessionEnd": "exit",
}
_MOMENTS: dict[str, dict[str, Moment]] = {
    "claude-code": {**_LIKE_CLAUDE, "StopFailure": "stop"},
    "codex": {**_LIKE_CLAUDE, "Interrupt": "stop"},
    "gemini": {"BeforeAgent": "prompt", "AfterAgent": "stop", "SessionEnd": "exit"},
    "opencode": _LIKE_CLAUDE,
    "pi": _LIKE_CLAUDE,
    "copilot": {"userPromptSubmitted": "prompt", "agentStop": "stop", "sessionEnd": "exit"},
}
EVENTS = {tool: tuple(moments) for tool, moments in _MOMENTS.items()}
"""The events at which each agent is to run the hook."""


class BadPayload(ValueError):
    pass


class Told(NamedTuple):
    """`session` and `turn` are the agent's own ids."""

    moment: Moment
    session: str
    cwd: str
    prompt: str
    turn: str | None
    transcript: str | None


def parse(tool: str, data: bytes) -> Told | None:
    """None for an event that is of no concern."""
    try:
        payload = json.loads(data)
    except (ValueError, RecursionError):
        raise BadPayload("it is not JSON") from None
    if not isinstance(payload, dict):
        raise BadPayload("it is not a JSON object")
    if not (event := _text(payload, "hook_event_name") or _copilots_event(payload)):
        raise BadPayload("it names no event")
    # A subagent works within its parent's turn.
    if (moment := _MOMENTS[tool].get(event)) is None or payload.get("agent_id"):
        return None
    # Copilot also runs the hooks that a project has for Claude, and adds the time to its payloads.
    if tool == "claude-code" and "timestamp" in payload and "COPILOT_CLI" in os.environ:
        return None
    if not (session := _text(payload, "session_id", "sessionId")):
        raise BadPayload("it names no session")
    if not (cwd := _text(payload, "cwd")) or not os.path.isabs(cwd) or "\0" in cwd:
        raise BadPayload("it names no folder")
    return Told(
        moment,
        session,
        _project(tool, cwd),
        _text(payload, "prompt") or "",
        _text(payload, "turn_id", "prompt_id"),
        _text(payload, "transcript_path", "transcriptPath") or transcript_of(tool, session),
    )


def for_model(tool: str, notice: str) -> str:
    """What a prompt hook prints so that the model reads `notice`."""
    if tool == "copilot":
        return json.dumps({"additionalContext": notice})
    # Codex takes plain text too, but drops any that starts with a bracket as broken JSON.
    if (event := {"codex": "UserPromptSubmit", "gemini": "BeforeAgent"}.get(tool)) is None:
        return notice
    output = {"hookEventName": event, "additionalContext": notice}
    return json.dumps({"hookSpecificOutput": output})


def transcript_of(tool: str, session: str) -> str | None:
    """For the agents that do not say where it is."""
    if tool == "copilot" and os.path.basename(session) == session:
        return str(homes.home_of(tool) / "session-state" / session / homes.COPILOT_LOG)
    if tool == "opencode":
        with suppress(OSError, ValueError):
            return str(max(homes.home_of(tool).glob("opencode*.db"), key=os.path.getmtime))
    return None


def _project(tool: str, cwd: str) -> str:
    """Claude's `cwd` follows its shell, but it also names the folder where it was started."""
    started_in = os.environ.get("CLAUDE_PROJECT_DIR") if tool == "claude-code" else None
    return started_in if started_in and cwd.startswith(started_in + os.sep) else cwd


def _copilots_event(payload: dict[str, Any]) -> str | None:
    """Its payloads do not name their event."""
    if "sessionId" not in payload:
        return None
    signs = {"prompt": "userPromptSubmitted", "stopReason": "agentStop", "reason": "sessionEnd"}
    return next((event for key, event in signs.items() if key in payload), "other")


def _text(payload: dict[str, Any], *keys: str) -> str | None:
    return next((one for key in keys if isinstance(one := payload.get(key), str) and one), None)
