"""Where other tools keep their sessions, and which of a folder's files are worth a look."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from agent_sidecar_protocol import Source

from ..sessions.storage import Storage
from ..support import layout
from ..support.layout import ATTACHMENTS, DATABASE
from .agents.reader import UUID
from .registry import FORMATS

_COPILOT_LOG = "events.jsonl"
_CLAUDE_CODE_EXTRAS = ("memory", "sessions-index.json")


def find(storage: Storage) -> list[Source]:
    places = ((name, folder) for name in sorted(FORMATS) for folder in FORMATS[name].folders())
    found = (
        Source(tool=tool, path=str(folder), files=sum(map(_is_likely, files_in(storage, folder))))
        for tool, folder in dict.fromkeys(places)
    )
    return [source for source in found if source.files]


def files_in(
    storage: Storage, root: Path, unreadable: Callable[[OSError], None] | None = None
) -> Iterator[Path]:
    """All but hidden files, our own, and what a tool keeps beside its sessions."""
    data_dir = storage.data_dir
    ours = os.path.realpath(data_dir.sessions), os.path.realpath(data_dir.trash)
    # Closing a database's file, once read, would drop the locks that SQLite holds on it.
    live = {
        os.path.join(os.path.realpath(data_dir.root), name + suffix)
        for name in (data_dir.sandbox_file.name, data_dir.catalogue.name)
        for suffix in layout.SQLITE_SUFFIXES
    }
    of_tools: set[Path] = set()
    for name, folders, files in os.walk(root, onerror=unreadable):
        folder = Path(name)
        if (real := os.path.realpath(folder)) in ours:
            folders.clear()
            continue
        files[:] = [file for file in files if os.path.join(real, file) not in live]
        if _COPILOT_LOG in files:  # the rest is the agent's own work
            folders.clear()
        is_session = _COPILOT_LOG in files or DATABASE in files or UUID.fullmatch(folder.name)
        if is_session or folder.parent in of_tools or folder.name in _CLAUDE_CODE_EXTRAS:
            of_tools.add(folder)
        passed_over = {*_CLAUDE_CODE_EXTRAS[1:], DATABASE if _COPILOT_LOG in files else ""}
        folders[:] = sorted(
            one for one in folders if one != ".git" and not (one == ATTACHMENTS and is_session)
        )
        for path in (folder / file for file in sorted(files) if file not in passed_over):
            is_extra = folder in of_tools or path.name.startswith(".")
            if (_is_likely(path) or not is_extra) and os.path.isfile(path):
                yield path


def _is_likely(path: Path) -> bool:
    return path.suffix == ".jsonl" or path.name == DATABASE
