"""Deleting and pruning across the features that each keep something of a session."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import PurePosixPath

import attrs

from agent_sidecar_protocol import (
    ErrorKind,
    KeptCopy,
    ListCopies,
    Pruned,
    PruneStorage,
    SidecarError,
    disk_name,
)

from ..sessions import deletion, traces, trash
from ..sessions.data_dir import DataDir
from ..sessions.storage import Storage
from ..support import files, layout, reserve
from ..support.task import Task

# Few deletions need the code for snapshots and git, so it is imported where it is used.


@contextmanager
def deleting(storage: Storage) -> Iterator[set[str]]:
    """Yield a set for the folders that go for good. What else we have of them goes at the end."""
    gone: set[str] = set()
    with reserve.drawn_on(storage.data_dir.root):
        try:
            yield gone
        finally:
            if gone and storage.data_dir.root.is_dir():
                _remove_the_rest(storage.data_dir, gone)


def _remove_the_rest(data_dir: DataDir, gone: set[str]) -> None:
    try:
        if files.names_in(layout.CHECKOUT_UNDOS.at(data_dir.root)):
            from ..snapshots import undos

            # What went may have been only an earlier copy of a session that stays.
            undos.forget(data_dir, gone - {*data_dir.folder_names(), *trash.folder_names(data_dir)})
    finally:
        traces.clear(data_dir, gone)
    _finish_releases(data_dir, gone)


def _finish_releases(data_dir: DataDir, gone: Collection[str]) -> None:
    if files.names_in(layout.CHECKPOINTS.at(data_dir.root)):
        from ..sessions import checkpoint_refs

        checkpoint_refs.finish_releases(data_dir.root, gone, partial(trash.is_gone, data_dir))


def list_copies(storage: Storage, request: ListCopies) -> list[KeptCopy]:
    from ..upkeep import kept

    if request.session is None:
        return [*_copies_of(storage.data_dir, None), *kept.folders(storage.data_dir.root)]
    subagents = deletion.subagents_of(storage, request.session) if request.subagents else []
    return _copies_of(storage.data_dir, set(map(disk_name, [request.session, *subagents])))


def _copies_of(data_dir: DataDir, folders: Collection[str] | None) -> list[KeptCopy]:
    from ..snapshots import undos
    from ..upkeep import kept

    return [
        *kept.live_states(data_dir, folders),
        *kept.trashed_states(data_dir, folders),
        *undos.list_all(data_dir.root, folders),
    ]


def prune(
    storage: Storage, task: Task, request: PruneStorage, is_newer: Callable[[str], bool]
) -> Pruned:
    from ..captured import expiry
    from ..upkeep import kept, pruning

    data_dir = storage.data_dir
    with deleting(storage) as gone:
        chosen = _chosen(storage, request.free or [])
        planned = pruning.prune(storage, task, attrs.evolve(request, dry_run=True), is_newer, gone)
        doomed = {disk_name(one.session) for one in planned.sessions if request.permanent}
        if request.empty_trash:
            doomed |= trash.folder_names(data_dir) - set(data_dir.folder_names())
        copies = [*chosen, *_copies_of(data_dir, doomed)]
        copies += kept.trashed_states(data_dir) if request.empty_trash else ()
        if request.dry_run:
            return _with_copies(planned, copies)
        for copy in chosen:
            kept.free(storage, copy)
        pruned = pruning.prune(storage, task, request, is_newer, gone)
    expiry.free_old(storage)
    _finish_releases(data_dir, ())
    return _with_copies(pruned, [one for one in copies if not (data_dir.root / one.id).exists()])


def _with_copies(pruned: Pruned, copies: list[KeptCopy]) -> Pruned:
    return attrs.evolve(pruned, copies=list({one.id: one for one in copies}.values()) or None)


def _chosen(storage: Storage, ids: list[str]) -> list[KeptCopy]:
    """Those with these ids, each after the earlier saved states that build on it."""
    from ..upkeep import kept

    known = list_copies(storage, ListCopies()) if ids else []
    if unknown := sorted(set(ids) - {one.id for one in known}):
        message = f"params.free: no kept copy has the id {unknown[0]!r}"
        raise SidecarError(ErrorKind.INVALID_PARAMS, message)
    last_in = {PurePosixPath(one).parent: one for one in sorted(ids)}
    chosen = [
        one
        for one in known
        if one.id in ids
        or (one.kind == "savedState" and one.id < last_in.get(PurePosixPath(one.id).parent, ""))
    ]
    for copy in chosen:
        kept.refuse_in_use(storage, copy)
    return chosen
