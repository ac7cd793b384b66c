"""A session's checkpoints as a git bundle, and back into a repository of their own."""

import re
from contextlib import closing
from functools import partial
from pathlib import Path

import attrs

from agent_sidecar_protocol import ErrorKind, SidecarError, disk_name

from ..sessions.storage import Storage
from ..store import checkpoints
from ..store.database import Database
from ..support import git
from ..workspace import refs
from ..workspace.objects import Objects
from .blobs import Blobs
from .manifest import Blob, corrupt


def save(storage: Storage, db: Database, blobs: Blobs, warnings: list[str]) -> Blob | None:
    if not (rows := checkpoints.of_turns(db)):
        return None
    with (
        storage.data_dir.presence.scratch() as scratch,
        closing(Objects(rows, storage.data_dir.root, scratch)) as objects,
    ):
        kept = [row for row in rows if row.commit in objects.existing]
        warnings += (
            f"checkpoint {row.ref} is no longer in its repository"
            for row in rows
            if row not in kept
        )
        if not kept:
            return None
        # A private checkpoint's extra commit holds ignored files, which never travel.
        commits = {ref.commit for row in kept for ref in row.refs[: 1 if row.is_private else None]}
        commands = "".join(f"create refs/saved/{one} {one}\n" for one in commits & objects.existing)
        objects.git("update-ref", "--stdin", data=commands.encode())
        objects.git("bundle", "create", "--quiet", "checkpoints.bundle", "--glob=refs/saved")
        return blobs.add_file(scratch / "checkpoints.bundle")


def load(db: Database, session: str, bundle: Path | None, git_dir: Path, location: str) -> None:
    """Fill `git_dir`, which will be at `location`. No row may go on naming a path from outside."""
    namespace = refs.namespace(disk_name(session))
    rows = checkpoints.list_all(db)
    renamed = {row.ref: f"{namespace}{row.number}" for row in rows}
    rows = [
        attrs.evolve(
            row,
            ref=f"{namespace}{row.number}",
            repository=location,
            extra_repository=None if row.is_private else location,
        )
        for row in rows
    ]
    for row in rows:
        if not all(re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", ref.commit) for ref in row.refs):
            raise corrupt(f"checkpoint {row.number} names no commit")
        checkpoints.put(db, row)
    checkpoints.rename_refs_on_turns(db, renamed)
    if bundle is None or not rows:
        return
    git.init_bare(git_dir, rows[-1].object_format)
    run = partial(git.run, cwd=git_dir, env={**git.NO_USER_CONFIG, "GIT_DIR": str(git_dir)})
    try:
        heads = set(run("bundle", "unbundle", str(bundle)).decode(errors="replace").split())
        wanted = (ref for row in rows for ref in row.refs if ref.commit in heads)
        commands = (f"create {ref.name} {ref.commit}\n" for ref in wanted)
        run("update-ref", "--stdin", data="".join(commands).encode())
        run("rev-list", "--objects", "--all", "--quiet")
    except SidecarError as error:
        if error.kind is ErrorKind.IO_ERROR:
            raise corrupt(f"its checkpoints cannot be read: {error}") from None
        raise
