"""What takes up the data directory, and letting old sessions go."""

from collections.abc import Callable

from agent_sidecar_protocol import (
    ErrorKind,
    PlaceUse,
    Pruned,
    PruneStorage,
    SessionSize,
    SidecarError,
    StorageUse,
    disk_name,
)

from ..sessions import cataloguing, deletion, family, trash
from ..sessions.storage import Storage
from ..store import catalogue
from ..store.database import Database
from ..store.summary import Summary
from ..support import clock, files, layout
from ..support.task import Task

_DAY = 24 * 3600 * 1_000_000


def disk_use(storage: Storage) -> StorageUse:
    root = storage.data_dir.root
    sessions = [
        _sized(storage, entry.summary) for entry in cataloguing.query(storage, catalogue.everything)
    ]
    shares = layout.share_sizes(root)
    taken = layout.disk_taken(root)
    return StorageUse(
        data_dir=str(root),
        total=taken.total(),
        sessions=sorted(sessions, key=lambda session: -session.size),
        trash=shares["trash"],
        checkpoints=shares["checkpoints"],
        catalogue=shares["catalogue"],
        places=[
            PlaceUse(place=place.pattern, size=taken[place], kept=place.kept, freed=place.freed)
            for place in layout.PLACES
        ]
        + [PlaceUse(place=".", size=taken[None], kept="It is no data of ours", freed="By hand")],
    )


def prune(
    storage: Storage,
    task: Task,
    request: PruneStorage,
    is_newer: Callable[[str], bool],
    gone: set[str],
) -> Pruned:
    """`gone` gets the name of each folder that goes for good."""
    for name, bound in (
        ("olderThanDays", request.older_than_days),
        ("maxBytes", request.max_bytes),
    ):
        if bound is not None and bound < 0:
            raise SidecarError(ErrorKind.INVALID_PARAMS, f"params.{name}: expected 0 or more")
    task.step("pruning", 0)
    if request.empty_trash and not request.dry_run:
        trash.empty(storage.data_dir, gone)
    groups = sorted(cataloguing.query(storage, _families), key=_last_written)
    sizes = {one.id: _sized(storage, one) for group in groups for one in group}
    total = sum(session.size for session in sizes.values())
    presence = storage.data_dir.presence
    live, opened = presence.live_tokens(), presence.open_by_the_living()
    taken = []
    for group in groups:
        age = (clock.now() - _last_written(group)) / _DAY
        is_old = request.older_than_days is not None and age > request.older_than_days
        is_excess = request.max_bytes is not None and total > request.max_bytes
        in_use = any(one.owner in live or disk_name(one.id) in opened for one in group)
        if in_use or not (is_old or is_excess):
            continue
        for one in group:
            if request.dry_run or deletion.delete_unused(
                storage, one, is_newer, gone, permanent=request.permanent
            ):
                taken.append(sizes[one.id])
                total -= sizes[one.id].size
    return Pruned(sessions=taken, size=sum(session.size for session in taken))


def _families(db: Database) -> list[list[Summary]]:
    groups: dict[str, list[Summary]] = {}
    for entry in catalogue.everything(db):
        groups.setdefault(family.top_of(db, entry).summary.id, []).append(entry.summary)
    return list(groups.values())


def _last_written(group: list[Summary]) -> int:
    return max(one.updated_at for one in group)


def _sized(storage: Storage, session: Summary) -> SessionSize:
    return SessionSize(
        session=session.id,
        title=session.title,
        updated_at=clock.milliseconds(session.updated_at),
        size=files.size_under(storage.data_dir.folder(session.id)),
    )
