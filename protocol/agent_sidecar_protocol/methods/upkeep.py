"""Looking after the data directory."""

import attrs

from ..table import Path, Read, Write

__all__ = [
    "CheckStorage",
    "CheckedStorage",
    "GetDiskUse",
    "MoveSessions",
    "Moved",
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
class StorageUse:
    """All sizes are bytes. `sessions` has the largest first."""

    data_dir: str
    total: int
    sessions: list[SessionSize]
    trash: int
    checkpoints: int
    catalogue: int


@attrs.frozen(kw_only=True)
class GetDiskUse(Read[StorageUse]):
    """What takes up the data directory."""

    method = "storage/usage"
    surface = "core"


@attrs.frozen(kw_only=True)
class Pruned:
    """`size` is the bytes of what was taken; they are free once it has left the trash."""

    sessions: list[SessionSize]
    size: int


@attrs.frozen(kw_only=True)
class PruneStorage(Write[Pruned]):
    """Moves old sessions of any host to the trash, each with its children.

    It takes those last written over `olderThanDays` ago, then the oldest until the rest fit in
    `maxBytes`. With neither it takes none. Sessions that a process has open or owns are spared.
    `permanent` skips the trash, and `emptyTrash` removes what is there for good.
    """

    method = "storage/prune"
    surface = "core"

    older_than_days: float | None = None
    max_bytes: int | None = None
    permanent: bool = False
    empty_trash: bool = False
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
