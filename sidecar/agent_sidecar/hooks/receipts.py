"""What `enable` found before it changed a file, so that `disable` can give that back.

Receipts are kept outside the data directory, which `disable` need not be told. They hold nothing
of the user's settings but white space.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from ..support import files
from . import entry, user_files
from .entry import Entry
from .places import Place, ServerPlace


class Receipt(msgspec.Struct):
    made_file: str | None = None
    """Its real path. A file that the user has since moved and linked is theirs."""
    made_folders: list[str] = []
    blank_file: str | None = None
    """The text of a file that held only white space."""
    empty_parts: dict[str, str] = {}
    project: str | None = None
    command: list[str] = []
    """For a project: what the launcher runs there."""


def read(place: Place | ServerPlace) -> Receipt | None:
    return _read(_path(place))


def write(place: Place | ServerPlace, receipt: Receipt) -> None:
    files.make_folder(_folder())
    _write(_path(place), json.dumps(msgspec.to_builtins(receipt)).encode())
    _renew_launcher()


def remove(place: Place | ServerPlace) -> None:
    _path(place).unlink(missing_ok=True)
    _renew_launcher()
    user_files.remove_if_empty([str(_folder())])


def projects_of(tool: str) -> list[Place]:
    """Where `enable --project` was run, and `disable --project` not yet."""
    folders = sorted(folder for folder, found in _projects() if found.tool == tool)
    return [Place(tool, Path(folder)) for folder in folders]


def _renew_launcher() -> None:
    launcher = Path(entry.LAUNCHER).expanduser()
    if projects := list(_projects()):
        _write(launcher, os.fsencode(entry.launcher(projects)))
    else:
        launcher.unlink(missing_ok=True)


def _projects() -> Iterator[tuple[str, Entry]]:
    for receipt in map(_read, sorted(_folder().glob("*.json"))):
        if receipt and receipt.project and (found := Entry.from_words(receipt.command)):
            yield receipt.project, found


def _read(path: Path) -> Receipt | None:
    try:
        return msgspec.convert(json.loads(path.read_bytes()), Receipt)
    except (OSError, ValueError):
        return None


def _write(path: Path, data: bytes) -> None:
    if not path.exists() or path.read_bytes() != data:
        user_files.write(path, data)


def _path(place: Place | ServerPlace) -> Path:
    digest = hashlib.sha256(os.fsencode(place.path)).hexdigest()[:16]
    kind = "mcp-" if isinstance(place, ServerPlace) else ""  # Gemini has one file for both
    return _folder() / f"{place.tool}-{kind}{digest}.json"


def _folder() -> Path:
    return Path(entry.OWN_FOLDER).expanduser()
