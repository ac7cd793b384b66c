"""Where each tool keeps its sessions, and how to tell that one has changed without opening it.

No reader is loaded for this, so that an import which finds nothing new is quick.
"""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ..support.layout import DATABASE

READERS_VERSION = 1
"""Raise it when a reader gets better: the next import then reads every transcript again."""

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
CODEX_FOLDERS = ("sessions", "archived_sessions")
CODEX_ROLLOUT = re.compile(rf"rollout-.*?({UUID.pattern})(?:_({UUID.pattern}))?\.jsonl(?:\.zst)?")
"""It names the thread, and after a revert also the rollout."""
COPILOT_LOG, COPILOT_WORKSPACE = "events.jsonl", "workspace.yaml"
GEMINI_CHATS = "chats"

_HOMES = {
    "claude-code": ("CLAUDE_CONFIG_DIR", ".claude", ""),
    "codex": ("CODEX_HOME", ".codex", ""),
    "copilot": ("COPILOT_HOME", ".copilot", ""),
    "gemini": ("GEMINI_CLI_HOME", "", ".gemini"),
    "opencode": ("XDG_DATA_HOME", ".local/share", "opencode"),
    "pi": ("PI_CODING_AGENT_DIR", ".pi/agent", ""),
}


class Place(NamedTuple):
    """A folder of sessions, and which of the files under it hold them."""

    tool: str
    folder: Path
    holds_session: Callable[[str], object]


def home_of(tool: str) -> Path:
    """An agent's own folder, which an environment variable may move."""
    variable, default, below = _HOMES[tool]
    return _absolute(os.environ.get(variable) or f"~/{default}") / below


def _absolute(path: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


_is_log = re.compile(r"(?i)\.jsonl(\.zst)?$").search
_is_chat = re.compile(rf"[/\\]{GEMINI_CHATS}[/\\]([^/\\]+[/\\])?[^/\\]+\.jsonl?$").search
is_opencode_database = re.compile(r"[/\\]opencode[^/\\]*\.db$").search
_is_database = re.compile(rf"[/\\]{re.escape(DATABASE)}$").search


def may_hold_session(path: str) -> bool:
    return any(test(path) for test in (_is_log, _is_chat, is_opencode_database, _is_database))


def places() -> list[Place]:
    """Those that exist on this machine."""
    import platformdirs

    editors = (
        platformdirs.user_config_path(product, appauthor=False, roaming=True)
        for product in ("Code", "Code - Insiders", "VSCodium")
    )
    pi_sessions = filter(None, [os.environ.get("PI_CODING_AGENT_SESSION_DIR")])
    known = [
        Place("claude-code", home_of("claude-code") / "projects", _is_log),
        *(Place("codex", home_of("codex") / name, _is_log) for name in CODEX_FOLDERS),
        Place("copilot", home_of("copilot") / "session-state", _is_log),
        Place("gemini", home_of("gemini") / "tmp", _is_chat),
        Place("opencode", home_of("opencode"), is_opencode_database),
        Place("pi", home_of("pi") / "sessions", _is_log),
        *(Place("pi", _absolute(folder), _is_log) for folder in pi_sessions),
        *(Place("vscode", editor / "agentSessionData", _is_database) for editor in editors),
    ]
    return [place for place in dict.fromkeys(known) if os.path.isdir(place.folder)]


def stamp_of(path: str, status: os.stat_result) -> str:
    """Differs once a file has changed, or what is read with it: its log or its title."""
    parts: list[object] = [READERS_VERSION, status.st_ino, status.st_size, status.st_mtime_ns]
    folder, name = os.path.split(path)
    with suppress(OSError):
        if name.startswith("rollout-"):
            parts.append(codex_thread_name(Path(path)))
        elif name == COPILOT_LOG:
            parts.append(os.stat(os.path.join(folder, COPILOT_WORKSPACE)).st_mtime_ns)
        elif name.endswith(".db"):
            log = os.stat(f"{path}-wal")
            parts += [log.st_size, log.st_mtime_ns]
    return ":".join(map(str, parts))


def codex_home_of(rollout: Path) -> Path | None:
    return _codex_home_above(rollout.parent)


@lru_cache
def _codex_home_above(folder: Path) -> Path | None:
    above = (folder, *folder.parents[:4])
    return next((one.parent for one in above if one.name in CODEX_FOLDERS), None)


def codex_thread_name(rollout: Path) -> str | None:
    if (name := CODEX_ROLLOUT.fullmatch(rollout.name)) and (home := codex_home_of(rollout)):
        with suppress(OSError):
            status = os.stat(index := os.path.join(home, "session_index.jsonl"))
            return _thread_names(index, status.st_size, status.st_mtime_ns).get(name[1])
    return None


@lru_cache(maxsize=2)
def _thread_names(index: str, *_: int) -> dict[str, str]:
    """The other arguments tell the cache that the file has changed."""
    names = {}
    for line in Path(index).read_bytes().splitlines():
        with suppress(LookupError, TypeError, ValueError, RecursionError):
            entry = json.loads(line)
            if isinstance(entry["thread_name"], str):
                names[entry["id"]] = entry["thread_name"]
    return names
