"""Whether the user has approved our hooks in Codex, which skips any other without a word.

Approving is for the user alone, so this only reads.
"""

import hashlib
import json
import re
import tomllib
from pathlib import Path
from typing import Any

from .places import settings_folder
from .settings import Hook

_DEFAULT_SECONDS = 600


def is_approved(path: Path, hooks: list[Hook]) -> bool:
    states = _table(_config(), "hooks", "state")
    return all(
        any(_approves(_table(states, _key(name, hook)), hook) for name in (path, path.resolve()))
        for hook in hooks
    )


def are_hooks_off() -> bool:
    return _table(_config(), "features").get("hooks") is False


def _approves(state: dict[str, Any], hook: Hook) -> bool:
    """Codex keeps a hash of the hook as it was approved, with its defaults filled in."""
    fields = {"async": False, "timeout": _DEFAULT_SECONDS, **hook.fields}
    identity = {"event_name": _label(hook), "hooks": [fields]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
    return state.get("trusted_hash") == f"sha256:{digest}" and state.get("enabled") is not False


def _key(path: Path, hook: Hook) -> str:
    _, _, group, _, index = hook.where
    return f"{path}:{_label(hook)}:{group}:{index}"


def _label(hook: Hook) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", hook.event).lower()


def _config() -> dict[str, Any]:
    try:
        return tomllib.loads((settings_folder("codex") / "config.toml").read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}


def _table(table: dict[str, Any], *keys: str) -> dict[str, Any]:
    for key in keys:
        table = inner if isinstance(inner := table.get(key), dict) else {}
    return table
