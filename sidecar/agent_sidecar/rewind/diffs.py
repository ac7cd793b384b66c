"""What some turns changed, file by file."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from agent_sidecar_protocol import (
    Diff,
    DiffFile,
    EditKind,
    ErrorKind,
    FileEditContent,
    GetDiff,
    LeftOut,
    ReadDiffFile,
    SidecarError,
)

from ..sessions.storage import Storage
from ..store import side_data
from ..store.database import Database
from ..support.wording import listed
from ..workspace import repository
from ..workspace.edits import relative_to
from ..workspace.objects import Change, Objects
from ..workspace.patch import Comparison, Counted
from ..workspace.states import as_file, folders_of, have_other_bits, same
from . import patch_series, scope
from .patch_series import Series
from .turn_work import TurnWork


class _Net(NamedTuple):
    """The net change of each path over some turns.

    `objects` is None for a session that has no workspace.
    """

    db: Database
    workspace: Path | None
    objects: Objects | None
    changes: dict[str, Change]
    left_out: list[LeftOut]
    warnings: list[str]
    series: dict[str, Series]


def diff(storage: Storage, request: GetDiff) -> Diff:
    with _net_changes(storage, request) as whole:
        net = whole if request.path is None else _narrowed(whole, request.path)
        files, patch = [], "" if request.patch else None
        if net.objects and net.workspace and (net.changes or net.series):
            prefix = _prefix(storage, net.objects, net.workspace) if request.patch else ""
            if net.changes:
                comparison = Comparison(net.objects, net.changes, prefix)
                files = [_describe(net, net.workspace, counted) for counted in comparison.counts()]
                patch = comparison.patch() if request.patch else None
            for path, one in net.series.items():
                counted = Counted(path, one.original_path, one.count("+"), one.count("-"))
                files.append(_describe(net, net.workspace, counted))
                patch = None if patch is None else patch + one.unified(path, prefix)
        return Diff(
            workspace=str(net.workspace) if net.workspace else None,
            files=files,
            patch=patch,
            left_out=net.left_out,
            warnings=net.warnings,
        )


def read_file(storage: Storage, request: ReadDiffFile) -> FileEditContent | None:
    with _net_changes(storage, request) as net:
        if net.objects is None or net.workspace is None:
            return None
        if series := net.series.get(relative_to(net.workspace, request.path) or ""):
            return FileEditContent(patch=series.unified(request.path))
        old, new = (
            net.changes.get(path) or net.changes.get(relative_to(net.workspace, path) or "")
            for path in (request.original_path or request.path, request.path)
        )
        if old is None or new is None:
            return None
        before, after = (state and net.objects.read(state) for state in (old[0], new[1]))
        return FileEditContent(before_content=before, after_content=after)


@contextmanager
def _net_changes(storage: Storage, request: GetDiff | ReadDiffFile) -> Iterator[_Net]:
    with storage.sessions.transaction(request.session, write=False) as db:
        wanted = _turns(db, request)
        if (workspace := scope.require_workspace(db, request.workspace)) is None:
            gaps = TurnWork(storage, db, wanted, None, None).gaps(None, "shown")
            yield _Net(db, None, None, {}, [], gaps, {})
            return
        with scope.objects_of(storage, db, workspace) as objects:
            work = TurnWork(storage, db, wanted, objects, workspace)
            steps = work.steps(request.source, thorough=False)
            ends = {path: (run[0].before, run[-1].after) for path, run in steps.by_path.items()}
            files = {path: (as_file(old), as_file(new)) for path, (old, new) in ends.items()}
            changes = {path: sides for path, sides in files.items() if not same(*sides)}
            warnings = work.gaps(steps, "shown") if request.source != "edits" else []
            edits = work.wanted_edits if request.source != "checkpoints" else []
            if series := patch_series.of_unknown_files(edits, steps, objects):
                warnings.append(
                    f"only patches are known, and are shown one by one: {listed(series)}"
                )
            if steps.open_turn:
                warnings.append(
                    f"{work.named([steps.open_turn])} has no end checkpoint, so it is compared with"
                    " the files as they are now"
                )
            if beyond := _beyond_git(ends, changes):
                warnings.append(f"empty folders and permissions are not shown: {listed(beyond)}")
            shown = {
                at
                for path, one in series.items()
                if one.is_whole
                for at in (path, one.original_path)
            }
            left_out = [one for one in steps.left_out if one.path not in shown]
            changes = {path: sides for path, sides in changes.items() if path not in series}
            yield _Net(db, workspace, objects, changes, left_out, warnings, series)


def _narrowed(net: _Net, given: str) -> _Net:
    if net.workspace is None:
        return net
    with suppress(ValueError):
        if Path(os.path.realpath(net.workspace / given)) == net.workspace:
            return net
    if (wanted := relative_to(net.workspace, given)) is None:
        raise SidecarError(
            ErrorKind.INVALID_PARAMS, f"params.path: it is outside the workspace {net.workspace}"
        )

    def is_kept(path: str | None) -> bool:
        return path is not None and f"{path}/".startswith(f"{wanted}/")

    return net._replace(
        changes={path: sides for path, sides in net.changes.items() if is_kept(path)},
        left_out=[
            one
            for one in net.left_out
            if is_kept(one.path) or wanted.startswith(f"{one.path.rstrip('/')}/")
        ],
        series={
            path: one
            for path, one in net.series.items()
            if is_kept(path) or is_kept(one.original_path)
        },
    )


def _beyond_git(ends: dict[str, Change], shown: dict[str, Change]) -> list[str]:
    """The paths that changed in ways for which a patch has no words."""
    implied = {*shown, *folders_of(shown)}
    return sorted(
        path
        for path, (old, new) in ends.items()
        if (path not in implied and not same(old, new))
        or (old and new and old.mode == new.mode and have_other_bits(old, new))
    )


def _turns(db: Database, request: GetDiff | ReadDiffFile) -> range:
    first, last = request.from_turn_id, request.to_turn_id
    if request.turn_id is not None:
        if (first, last) != (None, None):
            raise SidecarError(ErrorKind.CONFLICTING_OPTIONS, "give turnId or a range, not both")
        first = last = request.turn_id
    wanted = range(
        0 if first is None else scope.position_of(db, first),
        scope.END if last is None else scope.position_of(db, last) + 1,
    )
    if not wanted:
        raise SidecarError(ErrorKind.INVALID_PARAMS, "params.toTurnId: it is before fromTurnId")
    return wanted


def _prefix(storage: Storage, objects: Objects, workspace: Path) -> str:
    """Where the workspace is in its repository: `git apply` reads paths from the top."""
    if objects.checkpoints and not objects.checkpoints[-1].is_private:
        return objects.checkpoints[-1].prefix
    with suppress(SidecarError):  # stored edits outlive their folder
        return repository.find(storage.data_dir.root, str(workspace)).prefix
    return ""


def _describe(net: _Net, workspace: Path, counted: Counted) -> DiffFile:
    kind: EditKind
    if series := net.series.get(counted.path):
        kind, version = series.kind, ascii(series.patches)
    else:
        before, after = net.changes[counted.path]
        kind = "delete" if after is None else "create" if before is None else "edit"
        version = after.id if after else f"deleted {before and before.id}"
    nonce = hashlib.sha256(version.encode()).hexdigest()[:32]
    uri = (workspace / counted.path).as_uri()
    return DiffFile(
        path=counted.path,
        uri=uri,
        kind="rename" if counted.original_path else kind,
        original_path=counted.original_path,
        added_lines=counted.added,
        removed_lines=counted.removed,
        nonce=nonce,
        reviewed=side_data.is_reviewed(net.db, uri, nonce),
    )
