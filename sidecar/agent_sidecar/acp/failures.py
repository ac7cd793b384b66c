"""Where the proxy tells of its failures: on stderr, and in the data directory for `status`."""

import os
from contextlib import suppress
from pathlib import Path

from ..captured import health
from ..support import layout

_root: Path | None = None


def keep_in(data_dir: str | None) -> None:
    """The relay and the recorder each call this first. It never raises."""
    global _root
    with suppress(OSError):
        _root = layout.resolve(data_dir)


def warn(message: str, kind: str = "proxy") -> None:
    """Editors keep an agent's stderr in their log. `kind` chooses the cure."""
    line = " ".join(message.splitlines())  # among the agent's own, each line must say whose it is
    with suppress(OSError):
        os.write(2, f"agent-sidecar: {line}\n".encode(errors="replace"))
    if _root:
        health.note_failure(_root, health.PROXY, kind, message)
