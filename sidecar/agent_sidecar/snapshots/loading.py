"""Landing a snapshot as new sessions, from an archive or straight from live ones."""

import os
import secrets
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from agent_sidecar_protocol import (
    CopySnapshot,
    ErrorKind,
    ImportSnapshot,
    Landed,
    disk_name,
)

from ..recovery.landing import land
from ..sessions.data_dir import new_id
from ..sessions.storage import Storage
from ..support import layout
from ..support.task import Task
from . import archive, gates, places, saving
from .blobs import Blobs
from .manifest import WORKSPACE, Manifest
from .staging import Staging

Keep = Callable[[str], str]
"""Told of each id before it lands."""


@contextmanager
def unpacked(storage: Storage, task: Task, request: gates.Request) -> Iterator[Staging]:
    """A snapshot that has passed every check of its own soundness."""
    with (
        storage.data_dir.presence.scratch() as scratch,
        storage.data_dir.presence.scratch() as folder,
    ):
        blobs = Blobs(scratch / "blobs", task)
        with places.reading(request.source, task, scratch, request.max_bytes) as path:
            manifest = archive.read(path, blobs, request.max_bytes)
        yield Staging(storage, manifest, blobs, folder)


def load(storage: Storage, task: Task, request: ImportSnapshot, keep: Keep) -> Landed:
    with unpacked(storage, task, request) as staging:
        return _land(staging, request, keep, [])


def copy(storage: Storage, task: Task, request: CopySnapshot, keep: Keep) -> Landed:
    warnings: list[str] = []
    with (
        storage.data_dir.presence.scratch() as scratch,
        storage.data_dir.presence.scratch() as folder,
    ):
        blobs = Blobs(scratch, task)
        manifest = saving.save(storage, request.session, blobs, warnings, redact=False)
        mounts = (mount for one in manifest.sessions for mount in one.environment.mounts.values())
        as_load = ImportSnapshot(
            source="",
            new_session=request.new_session,
            fresh_ids=True,
            destination=request.destination,
            mount_kinds=[mount.kind for mount in mounts],
            drift="off",
        )
        return _land(Staging(storage, manifest, blobs, folder), as_load, keep, warnings)


def _land(staging: Staging, request: ImportSnapshot, keep: Keep, warnings: list[str]) -> Landed:
    storage, manifest = staging.storage, staging.manifest
    is_fresh = request.fresh_ids or request.new_session not in (None, manifest.session)
    ids = {session.id: new_id() if is_fresh else session.id for session in manifest.sessions}
    ids[manifest.session] = request.new_session or ids[manifest.session]
    environments = gates.environments(manifest, request, {})
    chosen = gates.chosen_places(manifest, request)
    inside = _layout(manifest, chosen)
    name = f"{disk_name(ids[manifest.session])}-{secrets.token_hex(4)}"
    own = f"{layout.WORKSPACES.pattern}/{name}"
    destination = Path(os.path.realpath(request.destination or storage.data_dir.root / own))
    folders = {prefix: destination / place for prefix, place in inside.items()} | chosen
    given = [*set(chosen.values()), *[destination] * bool(request.destination and inside)]

    def refuse_taken() -> None:
        taken = [session for session in ids.values() if storage.data_dir.is_taken(session)]
        gates.refuse(ErrorKind.ALREADY_EXISTS, "these sessions already exist", "sessions", taken)
        gates.refuse_filled([*given, *[destination] * bool(request.destination)])

    gates.refuse_overlapping(given)
    refuse_taken()
    unverified = gates.check_drift(environments.values(), request, warnings)
    if inside and not request.destination:
        warnings.append(
            f"the files are in {destination}, but recorded paths still name the original folders:"
            " use session/move, or give a destination"
        )
    follow = folders if request.destination else chosen
    staging.add_sessions(ids, environments, folders, paths_follow=follow)
    # Where a mount is the workspace too, its tree is the fuller one, and comes later.
    trees = {place: manifest.folders[prefix].tree for prefix, place in inside.items()}
    with ExitStack() as drafts:
        if trees and request.destination:
            staging.add_folder(destination, trees.items(), drafts)
        elif trees:
            for place, tree in trees.items():
                staging.blobs.place_tree(tree, staging.folder / "unpacked" / place)
            staging.landing.inside["unpacked"] = own
        staging.add_chosen(chosen, drafts)
        for session in ids.values():
            keep(session)
        land(storage, staging.folder, staging.landing, refuse_taken)
    return Landed(
        session=ids[manifest.session],
        sessions=ids,
        folders={prefix: str(place) for prefix, place in sorted(folders.items())},
        workspace=str(folders[WORKSPACE]) if WORKSPACE in folders else None,
        unverified=unverified,
        warnings=warnings,
    )


def _layout(manifest: Manifest, chosen: Collection[str]) -> dict[str, str]:
    """Where each other captured folder goes in the destination. One saved twice lands once."""
    folders = {
        prefix: one for prefix, one in sorted(manifest.folders.items()) if prefix not in chosen
    }
    names: dict[str, str] = {}
    for prefix, folder in folders.items():
        names.setdefault(folder.source, disk_name(prefix) if prefix else "workspace")
    return {
        prefix: "." if len(names) == 1 else names[one.source] for prefix, one in folders.items()
    }
