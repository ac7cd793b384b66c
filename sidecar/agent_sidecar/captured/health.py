"""The last capture and the last failure of each agent's hooks and of the proxy, for `status`.

Each is a small file of fixed size that is written in place, which works on a full disk too.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ..support import clock, files, layout

PROXY = "acp"
"""It stands in place of a tool's name."""

_FILE_BYTES = 4000
_LONGEST_CAUSE = 300
_CURES = {
    "diskFull": "Free some space on the data directory's disk, perhaps with `agent-sidecar gc`.",
    "busy": "Another process held the store. If that goes on, find and end it.",
    "newerFormat": "Upgrade the agent-sidecar that the hooks run, and run `agent-sidecar enable`.",
    "notSupported": "Install git 2.36 or later, and put it on the agent's PATH.",
    "tooLarge": "Start the agent in a project's folder, and have git ignore what is bulky there.",
    "deadline": "If this was the folder's first checkpoint, later ones are quicker.",
    "badPayload": "The agent may have changed its hooks. Upgrade agent-sidecar.",
    "proxy": "Start the agent again from the editor, whose log of the agent may say more.",
    "noAgent": "Correct the command after `--` in the editor's settings.",
    "readOnly": "Make the data directory writable.",
}
_OTHER_CURE = "Remove the cause, and run `agent-sidecar doctor` if it lies in the store."


class Failure(NamedTuple):
    at: int
    """In milliseconds since 1970."""
    cause: str
    cure: str


class Health(NamedTuple):
    last_capture: int | None
    """In milliseconds since 1970."""
    last_failure: Failure | None


def read(root: Path, tool: str) -> Health:
    captured, failed = (_read(root, f"{tool}.{what}") for what in ("captured", "failed"))
    cure = _CURES.get(failed.get("kind", ""), _OTHER_CURE)
    return Health(
        captured.get("at"), Failure(failed["at"], failed["cause"], cure) if failed else None
    )


def note_capture(root: Path, tool: str) -> None:
    _write(root, f"{tool}.captured", {"at": clock.milliseconds(clock.now())})
    if not (layout.HOOK_HEALTH.at(root) / f"{tool}.failed").exists():
        _write(root, f"{tool}.failed", {})  # takes its room while there is some


def note_failure(root: Path, tool: str, kind: str, cause: str) -> None:
    _write(
        root,
        f"{tool}.failed",
        {"at": clock.milliseconds(clock.now()), "kind": kind, "cause": cause[:_LONGEST_CAUSE]},
    )


def _read(root: Path, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads((layout.HOOK_HEALTH.at(root) / name).read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}


def _write(root: Path, name: str, value: dict[str, Any]) -> None:
    with suppress(OSError):
        files.make_folder(folder := layout.HOOK_HEALTH.at(root), durable=False)
        with open(os.open(folder / name, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(json.dumps(value).ljust(_FILE_BYTES).encode())
