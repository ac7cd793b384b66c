"""Importing transcripts, and looking at the sessions that come of them."""

import json
import os
from collections import Counter

_MOVING_HOMES = (
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "COPILOT_HOME",
    "GEMINI_CLI_HOME",
    "PI_CODING_AGENT_DIR",
    "PI_CODING_AGENT_SESSION_DIR",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
)


def at_home(home):
    """An environment in which every agent's folder is below `home`."""
    kept = {name: value for name, value in os.environ.items() if name not in _MOVING_HOMES}
    return kept | dict.fromkeys(["HOME", "USERPROFILE", "APPDATA"], str(home))


def write_log(path, records, mode="w"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open(mode) as file:
        file.writelines(f"{json.dumps(record)}\n" for record in records)
    return path


def import_path(sidecar, path):
    """The sessions, opened. There must be no warning."""
    done = sidecar.call("session/import", path=str(path))
    assert done["warnings"] == []
    return [sidecar.open(session, create=False) for session in done["sessions"]]


def all_events(session, *, raw=False):
    found, after = [], 0
    while after is not None:
        page = session.call("event/list", raw=raw, after=after)
        found += page["events"]
        after = page.get("nextCursor")
    return found


def payloads(session, kind, *, raw=False):
    return [one["payload"] for one in all_events(session, raw=raw) if one["type"] == kind]


def prompts(session, *, raw=False):
    said = payloads(session, "message", raw=raw)
    return [message["content"] for message in said if message["role"] == "user"]


def tokens(session):
    """The sums, by model and kind."""
    sums = Counter()
    for usage in payloads(session, "provider_usage", raw=True):
        sums.update({(usage.get("model"), k): n for k, n in usage.items() if k.endswith("Tokens")})
    return sums


def imported(session):
    """All that an import decides, but for the events' numbers."""
    info, events = session.call("session/info"), all_events(session, raw=True)
    places = {event.pop("sequence"): place for place, event in enumerate(events, 1)}
    for payload in (one["payload"] for one in events if one["type"] == "session_compaction"):
        payload["compactedThroughSequence"] = places.get(payload["compactedThroughSequence"], 0)
    facts = ("title", "cwd", "model", "parent", "kind", "createdAt", "updatedAt", "interrupted")
    return {
        **{name: info.get(name) for name in facts},
        "turns": session.turn_ids(),
        "events": events,
        "edits": session.call("fileEdit/list"),
    }
