"""Finding the files that are worth a look, in a folder or on this machine."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from agent_sidecar_protocol import Source

from ..sessions.data_dir import DataDir
from ..support import layout
from ..support.layout import ATTACHMENTS, DATABASE
from . import homes
from .homes import COPILOT_LOG, UUID, Place

_NOT_SESSIONS = ("sessions-index.json", "session_index.jsonl", ".git")
_SQLITE_COMPANIONS = tuple(f".db{suffix}" for suffix in layout.SQLITE_SUFFIXES[1:])
_OUR_NAMES = tuple(
    place.pattern.partition("/")[0]
    for place in layout.PLACES
    if place not in (layout.WORKSPACES, layout.SANDBOXES)  # an agent may have worked there
)
_UNREAD_FOLDERS = {
    "Qwen Code": ".qwen/projects",
    "Cursor": ".cursor/chats",
    "Kiro": ".kiro/sessions",
    "Mistral Vibe": ".vibe/logs",
    "Hermes": ".hermes",
    "Antigravity": ".gemini/antigravity",
    "opencode before its database": ".local/share/opencode/storage/session",
}

OnError = Callable[[OSError], None] | None


def find(data_dir: DataDir) -> list[Source]:
    counts = ((place, len(list(files_of(data_dir, place)))) for place in homes.places())
    return [Source(tool=one.tool, path=str(one.folder), files=n) for one, n in counts if n]


def unread() -> list[str]:
    """A warning for each agent whose sessions are on this machine, and that no format reads."""
    folders = ((tool, Path.home() / folder) for tool, folder in _UNREAD_FOLDERS.items())
    return [
        f"{folder} is passed over: there is no reader for the sessions of {tool}"
        for tool, folder in folders
        if os.path.isdir(folder)
    ]


def files_of(data_dir: DataDir, place: Place, on_error: OnError = None) -> Iterator[str]:
    return filter(place.holds_session, files_in(data_dir, place.folder, on_error))


def files_in(data_dir: DataDir, root: Path, on_error: OnError = None) -> Iterator[str]:
    """All but hidden files, our own, and what a tool keeps beside its sessions."""
    visited = {_identity(data_dir.sessions), _identity(data_dir.trash)}
    # Closing a database's file, once read, would drop the locks that SQLite holds on it.
    ours = {_identity(data_dir.root): _OUR_NAMES}
    of_tools: set[str] = set()
    for folder, folders, files in os.walk(
        os.path.abspath(root), onerror=on_error, followlinks=True
    ):
        if (identity := _identity(folder)) in visited:
            folders.clear()
            continue
        visited.add(identity)
        above, name = os.path.split(folder)
        if COPILOT_LOG in files:  # the rest is the agent's own work
            folders[:], files[:] = [], [COPILOT_LOG]
        if is_opencodes := "opencode.db" in files:  # the rest is its snapshots and logs
            folders.clear()
        is_session = DATABASE in files or UUID.fullmatch(name)
        if (
            is_session
            or is_opencodes
            or above in of_tools
            or name == "memory"
            or ".project_root" in files
        ):
            of_tools.add(folder)
        unwanted = (*_NOT_SESSIONS, ATTACHMENTS if is_session else "", *ours.get(identity, ()))
        folders[:] = sorted(one for one in folders if one not in unwanted)
        for file in sorted(set(files).difference(unwanted)):
            is_extra = (
                folder in of_tools or file.startswith(".") or file.endswith(_SQLITE_COMPANIONS)
            )
            path = os.path.join(folder, file)
            if (not is_extra or homes.may_hold_session(path)) and os.path.isfile(path):
                yield path


def _identity(folder: str | Path) -> object:
    """The same for each path that leads to a folder."""
    try:
        status = os.stat(folder)
    except OSError:
        return folder
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(folder)
