"""Where other tools keep their sessions, and which of a folder's files are worth a look."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from agent_sidecar_protocol import Source

from ..sessions.storage import Storage
from ..support import layout
from ..support.layout import ATTACHMENTS, DATABASE
from .agents import copilot
from .format import READERS_VERSION, Format
from .registry import FORMATS
from .transcripts.reader import UUID

_NOT_SESSIONS = ("sessions-index.json", "session_index.jsonl", ".git")
_SQLITE_COMPANIONS = tuple(f".db{suffix}" for suffix in layout.SQLITE_SUFFIXES[1:])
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


def find(storage: Storage) -> list[Source]:
    found = (
        Source(
            tool=format.name, path=str(folder), files=len(list(files_of(storage, format, folder)))
        )
        for format, folder in places()
    )
    return [source for source in found if source.files]


def places() -> list[tuple[Format, Path]]:
    formats = (FORMATS[name] for name in sorted(FORMATS))
    return [
        (one, folder)
        for one in formats
        for folder in dict.fromkeys(one.folders())
        if folder.is_dir()
    ]


def unread() -> list[str]:
    """A warning for each agent whose sessions are on this machine, and that no format reads."""
    folders = ((tool, Path.home() / folder) for tool, folder in _UNREAD_FOLDERS.items())
    return [
        f"{folder} is passed over: there is no reader for the sessions of {tool}"
        for tool, folder in folders
        if os.path.isdir(folder)
    ]


def stamp_of(path: Path) -> str:
    """Differs once a file, or what is read with it, has changed."""
    status = path.stat()
    parts = [READERS_VERSION, status.st_ino, status.st_size, status.st_mtime_ns]
    if path.suffix == ".db":
        with suppress(OSError):
            log = os.stat(f"{path}-wal")
            parts += [log.st_size, log.st_mtime_ns]
    beside = (format.stamp_beside(path) for format in FORMATS.values())
    return ":".join(map(str, [*parts, *filter(None, beside)]))


def files_of(
    storage: Storage, format: Format, folder: Path, on_error: OnError = None
) -> Iterator[Path]:
    """The session files in one of a format's own folders."""
    return filter(format.is_session_file, files_in(storage, folder, on_error))


def files_in(storage: Storage, root: Path, on_error: OnError = None) -> Iterator[Path]:
    """All but hidden files, our own, and what a tool keeps beside its sessions."""
    data_dir = storage.data_dir
    visited = {os.path.realpath(data_dir.sessions), os.path.realpath(data_dir.trash)}
    # Closing a database's file, once read, would drop the locks that SQLite holds on it.
    home = os.path.realpath(data_dir.root)
    live = (data_dir.sandbox_file.name, data_dir.catalogue.name)
    of_tools: set[Path] = set()
    for name, folders, files in os.walk(root, onerror=on_error, followlinks=True):
        folder = Path(name)
        if (real := os.path.realpath(folder)) in visited:
            folders.clear()
            continue
        visited.add(real)
        if copilot.LOG in files:  # the rest is the agent's own work
            folders[:], files[:] = [], [copilot.LOG]
        if any(file.startswith("opencode") and file.endswith(".db") for file in files):
            folders.clear()  # its snapshots and logs
            of_tools.add(folder)
        is_session = DATABASE in files or UUID.fullmatch(folder.name)
        if (
            is_session
            or folder.parent in of_tools
            or folder.name == "memory"
            or ".project_root" in files
        ):
            of_tools.add(folder)
        unwanted = (
            *_NOT_SESSIONS,
            ATTACHMENTS if is_session else "",
            *(live if real == home else ()),
        )
        folders[:] = sorted(one for one in folders if one not in unwanted)
        for path in (folder / file for file in sorted(files) if file not in unwanted):
            is_extra = (
                folder in of_tools
                or path.name.startswith(".")
                or path.name.endswith(_SQLITE_COMPANIONS)
            )
            is_likely = any(format.is_session_file(path) for format in FORMATS.values())
            if (is_likely or not is_extra) and os.path.isfile(path):
                yield path
