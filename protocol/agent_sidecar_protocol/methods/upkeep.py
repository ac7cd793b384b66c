"""Looking after the data directory."""

from typing import Literal

import attrs

from ..table import Path, Read, SessionRef, Write, omitted_if_none

__all__ = [
    "CheckStorage",
    "CheckedStorage",
    "GetDiskUse",
    "KeptCopy",
    "ListCopies",
    "MoveSessions",
    "Moved",
    "PlaceUse",
    "Problem",
    "PruneStorage",
    "Pruned",
    "SessionSize",
    "StorageUse",
]


@attrs.frozen(kw_only=True)
class Moved:
    sessions: list[str]


@attrs.frozen(kw_only=True)
class MoveSessions(Write[Moved]):
    """Makes history follow a project folder that was moved. No file of the project is touched.

    In each session of `fromPath` or a folder below it, the working directory, edited paths, review
    marks, checkpoints and saved states then name `toPath`. Events stay as they were recorded.
    """

    method = "session/move"
    surface = "core"

    from_path: Path
    to_path: Path
    dry_run: bool = False
    work_done_token: int | str | None = None


@attrs.frozen(kw_only=True)
class SessionSize:
    """`updatedAt` is milliseconds since 1970."""

    session: str
    title: str | None = None
    updated_at: int
    size: int


@attrs.frozen(kw_only=True)
class PlaceUse:
    """A place in the data directory, the bytes of disk that it takes, and its rules in words."""

    place: str
    size: int
    kept: str
    freed: str


@attrs.frozen(kw_only=True)
class StorageUse:
    """All sizes are bytes. `sessions` has the largest first.

    `total` is the disk that the whole data directory takes, as `du` counts it, and `places` add up
    to it. The other sizes are the lengths of files.
    """

    data_dir: str
    total: int
    sessions: list[SessionSize]
    trash: int
    checkpoints: int
    catalogue: int
    places: list[PlaceUse] | None = omitted_if_none()


@attrs.frozen(kw_only=True)
class GetDiskUse(Read[StorageUse]):
    """What takes up the data directory."""

    method = "storage/usage"
    surface = "core"


@attrs.frozen(kw_only=True)
class KeptCopy:
    """Files that are kept until someone asks to free them.

    `id` is its path in the data directory. `files` are those of which it may hold the only copy.
    """

    id: str
    kind: Literal["savedState", "checkoutUndo", "workspace", "sandboxSnapshot"]
    session: str | None = None
    size: int
    files: list[str]


@attrs.frozen(kw_only=True)
class ListCopies(Read[list[KeptCopy]]):
    """What rewinds and checkouts replaced, the folders in `workspaces/`, and sandbox snapshots.

    With `session`, only what a permanent `session/delete` with the same params would free.
    """

    method = "storage/listCopies"
    surface = "core"

    session: SessionRef | None = None
    subagents: bool = False


@attrs.frozen(kw_only=True)
class Pruned:
    """`size` is the bytes of the sessions taken; they are free once those have left the trash.

    `copies` are those that went for good, if any did.
    """

    sessions: list[SessionSize]
    size: int
    copies: list[KeptCopy] | None = omitted_if_none()


@attrs.frozen(kw_only=True)
class PruneStorage(Write[Pruned]):
    """Moves old sessions of any host to the trash, each with its children.

    It takes those last written over `olderThanDays` ago, then the oldest until the rest fit in
    `maxBytes`. With neither it takes none. Sessions that a process has open or owns are spared.
    `permanent` skips the trash, and `emptyTrash` removes what is there for good.

    `free` takes ids from `storage/listCopies`. A saved state takes its session's earlier ones with
    it, since they build on it. A dry run names every copy that would go.
    """

    method = "storage/prune"
    surface = "core"

    older_than_days: float | None = None
    max_bytes: int | None = None
    permanent: bool = False
    empty_trash: bool = False
    free: list[str] | None = None
    dry_run: bool = False
    work_done_token: int | str | None = None


@attrs.frozen(kw_only=True)
class Problem:
    """`kind` is an error kind. `salvagedAs` is the new session that holds what could be read."""

    folder: str
    kind: str
    message: str
    salvaged_as: str | None = None


@attrs.frozen(kw_only=True)
class CheckedStorage:
    checked: int
    problems: list[Problem]


@attrs.frozen(kw_only=True)
class CheckStorage(Write[CheckedStorage]):
    """Checks every page and stored content of every session, and rebuilds the catalogue.

    With `salvage`, what can be read of a damaged session goes into a new one. The damaged file is
    left as it is.
    """

    method = "storage/check"
    surface = "core"

    salvage: bool = True
    work_done_token: int | str | None = None
