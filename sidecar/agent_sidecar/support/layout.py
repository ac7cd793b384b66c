"""Every place in a data directory: how it is measured, how long it is kept and how it is freed.

No other module spells one of these paths.
"""

import os
import stat
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, NamedTuple

from . import files

Share = Literal["sessions", "trash", "checkpoints", "catalogue"]
"""A part of the answer to `storage/usage`."""

DATABASE = "session.db"
ATTACHMENTS = "attachments"
ATTACHMENT_LINKS = "attachment-links"
UNDO = "undo"
UNDO_MARKER = ".pending"
ADOPTED = "session.vscode{}.db"
"""VS Code's original file. A second one gets a number."""

SQLITE_SUFFIXES = ("", "-journal", "-wal", "-shm")
TRASH_LIFETIME = timedelta(days=7)
CAPTURE_LIFETIME = timedelta(days=30)
"""How long a captured session keeps its checkpoints after it was last written."""


class Place(NamedTuple):
    """A file or folder. In `pattern`, `*` stands for any part of one name."""

    pattern: str
    holds: str
    share: Share | None
    kept: str
    freed: str

    def at(self, root: Path) -> Path:
        """Its path, for a place with no `*`."""
        return root / self.pattern

    def size(self, root: Path) -> int:
        return sum(map(files.size_under, root.glob(self.pattern)))


SESSIONS = Place(
    "agentSessionData",
    "One folder for each session. A host may keep files of its own there.",
    "sessions",
    kept="Until the session is deleted",
    freed="`delete --permanent`",
)
TRASH = Place(
    "trash",
    "The folders of deleted sessions, and of those that a checkout replaced",
    "trash",
    kept=f"{TRASH_LIFETIME.days} days",
    freed="`gc --empty-trash`",
)
CHECKPOINTS = Place(
    "checkpoints",
    "Private git repositories, and the indexes that make a checkpoint quick",
    "checkpoints",
    kept="While a session or the trash has a checkpoint in it. A captured session keeps its own"
    f" for {CAPTURE_LIFETIME.days} idle days.",
    freed="With the last such session",
)
CATALOGUE = Place(
    "catalogue-5.db",
    "The index behind listing and search, derived from the sessions",
    "catalogue",
    kept="Each session's part, until that session is deleted for good",
    freed="`doctor` rebuilds it. It can be deleted at any time.",
)
OLD_CATALOGUES = Place(
    "catalogue*",
    "The catalogue's journal, and the catalogues of other releases",
    None,
    kept="Until this release first builds its own",
    freed="By hand, at any time",
)
OLDER_CATALOGUE_NAMES = tuple(f"catalogue-{number}.db" for number in range(1, 5))
NOT_TO_IMPORT = Place(
    "deleted-imports",
    "Empty files that name the imported sessions which were deleted for good",
    None,
    kept="For good, so that they do not come back",
    freed="By importing that session's own file",
)
FINGERPRINTS = Place(
    "erased",
    "Salted fingerprints of the texts that were erased",
    None,
    kept="For good, so that those texts do not come back",
    freed="By hand, after which an import may bring them back",
)
CHECKOUT_UNDOS = Place(
    "undo",
    "What a checkout replaced, as snapshots. One may hold a file's only copy.",
    None,
    kept="Until it is freed, or you delete its session for good",
    freed="`gc --free`",
)
WORKSPACES = Place(
    "workspaces",
    "A snapshot's files, where no folder was named for them",
    None,
    kept="Until it is freed, since you may be working there",
    freed="`gc --free`",
)
HOOK_HEALTH = Place(
    "hook-health",
    "The last capture and the last failure of each agent's hooks",
    None,
    kept="Until the next",
    freed="By hand, at any time",
)
SANDBOX_RECORDS = Place(
    "sandboxes.db",
    "Who owns which sandbox. It is not derived.",
    None,
    kept="For good",
    freed="Never. `erase` clears a text from it, except in a live sandbox's record.",
)
SANDBOXES = Place(
    "sandboxes",
    "The files of the built-in providers' sandboxes, and their snapshots",
    None,
    kept="As each sandbox's policy says. A snapshot stays until it is freed.",
    freed="`sandbox/destroy`, and `gc --free` for a snapshot",
)
PENDING = Place(
    "pending",
    "Rewinds, checkouts and snapshot imports that are under way",
    None,
    kept="Until they end",
    freed="By the next call, after a kill",
)
OLD_JOURNAL = PENDING._replace(pattern="journal", holds="The same, as the first release kept them")
PROCESSES = Place(
    "run/processes",
    "What each running sidecar has open, its unfinished work, and large contents on their way",
    None,
    kept="While that process lives",
    freed="By the next sidecar, after a kill",
)
CHANGED = Place(
    "run/changed",
    "Empty files that name the sessions which the catalogue must read again",
    None,
    kept="Until it has",
    freed="By the next listing or search",
)
CLAIMED = CHANGED._replace(pattern="run/claimed", holds="The same, while it reads them")
RESERVE = Place(
    "run/reserve",
    "Zeros, which make room for a deletion on a full disk",
    None,
    kept="Until the disk is full",
    freed="By hand, at any time",
)
LOCKS = Place("run/locks", "Empty lock files", None, "For good", "By hand, while no sidecar runs")

PLACES = tuple(place for place in globals().copy().values() if isinstance(place, Place))


def _in_session(name: str, holds: str) -> Place:
    return SESSIONS._replace(pattern=name, holds=holds)


IN_A_SESSION = (
    _in_session(DATABASE, "The session itself"),
    _in_session(ATTACHMENTS, "Its attachments, as plain files"),
    _in_session(ATTACHMENT_LINKS, "Second names for those that lost their ending there"),
    _in_session(UNDO, "What its rewinds replaced. One may hold a file's only copy."),
    _in_session(ADOPTED.format("*"), "VS Code's own file, if the session was adopted"),
)
"""What the sidecar itself puts in a session's folder."""


def resolve(*choices: str | None) -> Path:
    """The first choice that is given, else the environment's, else the platform's."""
    chosen = next(filter(None, (*choices, os.environ.get("AGENT_SIDECAR_DATA_DIR"))), None)
    if chosen is None:
        import platformdirs

        chosen = platformdirs.user_data_dir("agent-sidecar", appauthor=False)
    return Path(os.path.abspath(os.path.expanduser(chosen)))


def share_sizes(root: Path) -> dict[Share, int]:
    return {place.share: place.size(root) for place in PLACES if place.share}


def disk_taken(root: Path) -> Counter[Place | None]:
    """The bytes that `du` counts, by place. None has whatever belongs to no place."""
    taken: Counter[Place | None] = Counter()
    linked: set[tuple[int, int]] = set()
    to_visit: list[tuple[str, str, Place | None]] = [(os.path.realpath(root), "", None)]
    while to_visit:
        path, relative, place = to_visit.pop()
        place = place or next((one for one in PLACES if _is_at(one, relative)), None)
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            status = os.lstat(path)
            if (identity := (status.st_dev, status.st_ino)) in linked:
                continue
            if status.st_nlink > 1:
                linked.add(identity)
            blocks = getattr(status, "st_blocks", None)  # Windows has none
            taken[place] += status.st_size if blocks is None else blocks * 512
            if stat.S_ISDIR(status.st_mode):
                to_visit += (
                    (f"{path}/{name}", f"{relative}/{name}", place) for name in os.listdir(path)
                )
    return taken


def _is_at(place: Place, relative: str) -> bool:
    return any(fnmatchcase(relative, f"/{place.pattern}{suffix}") for suffix in SQLITE_SUFFIXES)
