"""What some turns changed, file by file."""

import hashlib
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

from ..store import records
from ..store.database import Database
from ..workspace import repository
from ..workspace.objects import Change, Objects
from ..workspace.patch import Comparison, Counted
from ..workspace.states import same
from ..workspace.steps import Steps, relative_to
from . import scope
from .host import Host


class _Net(NamedTuple):
    workspace: Path
    objects: Objects
    changes: dict[str, Change]
    left_out: list[LeftOut]


def diff(host: Host, request: GetDiff) -> Diff:
    with _net_changes(host, request) as net:
        patch = "" if request.patch else None
        if net is None:
            return Diff(files=[], patch=patch, left_out=[])
        files = []
        if net.changes:
            prefix = _prefix(host, net) if request.patch else ""
            comparison = Comparison(net.objects, net.changes, prefix)
            files = [_describe(net, counted) for counted in comparison.counts()]
            patch = comparison.patch() if request.patch else None
        return Diff(workspace=str(net.workspace), files=files, patch=patch, left_out=net.left_out)


def read_file(host: Host, request: ReadDiffFile) -> FileEditContent | None:
    with _net_changes(host, request) as net:
        if net is None:
            return None
        old, new = (
            net.changes.get(path) or net.changes.get(relative_to(net.workspace, path) or "")
            for path in (request.original_path or request.path, request.path)
        )
        if old is None or new is None:
            return None
        before, after = (state and net.objects.read(state) for state in (old[0], new[1]))
        return FileEditContent(before_content=before, after_content=after)


@contextmanager
def _net_changes(host: Host, request: GetDiff | ReadDiffFile) -> Iterator[_Net | None]:
    with host.sessions.transaction(request.session, write=False) as db:
        wanted = _turns(db, request)
        if (workspace := scope.require_workspace(db, request.workspace)) is None:
            yield None
            return
        with scope.objects_of(host, db, workspace) as objects:
            steps = Steps(objects, workspace, wanted, request.source, thorough=False)
            ends = {path: (run[0].before, run[-1].after) for path, run in steps.by_path.items()}
            changes = {path: sides for path, sides in ends.items() if not same(*sides)}
            yield _Net(workspace, objects, changes, steps.left_out)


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


def _prefix(host: Host, net: _Net) -> str:
    """Where the workspace is in its repository: `git apply` reads paths from the top."""
    if net.objects.checkpoints:
        return net.objects.checkpoints[-1].prefix
    with suppress(SidecarError):  # stored edits outlive their folder
        return repository.find(host.data_dir.root, str(net.workspace)).prefix
    return ""


def _describe(net: _Net, counted: Counted) -> DiffFile:
    before, after = net.changes[counted.path]
    kind: EditKind = "delete" if after is None else "create" if before is None else "edit"
    version = after.id if after else f"deleted {before and before.id}"
    nonce = hashlib.sha256(version.encode()).hexdigest()[:32]
    uri = (net.workspace / counted.path).as_uri()
    return DiffFile(
        path=counted.path,
        uri=uri,
        kind="rename" if counted.original_path else kind,
        original_path=counted.original_path,
        added_lines=counted.added,
        removed_lines=counted.removed,
        nonce=nonce,
        reviewed=records.is_reviewed(net.objects.db, uri, nonce),
    )
