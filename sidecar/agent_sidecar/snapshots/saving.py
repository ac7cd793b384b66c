"""Gathering a session, its children and their folders into blobs and a manifest."""

import os
from pathlib import Path

import attrs

from agent_sidecar_protocol import Environment, ErrorKind, SidecarError

from .. import __version__
from ..sessions import cataloguing, family
from ..sessions.storage import Storage
from ..store import checkpoints, environment, session_file, summary
from ..support import clock, files, redaction
from ..support.layout import ATTACHMENT_LINKS, ATTACHMENTS, DATABASE, UNDO
from . import bundles, fingerprints, folders, secrets
from .blobs import Blobs
from .declaring import running_jobs
from .manifest import VERSION, WORKSPACE, Manifest, SavedFolder, SavedSession, Tree


def save(
    storage: Storage,
    session: str,
    blobs: Blobs,
    warnings: list[str],
    *,
    redact: bool,
    gather: bool = False,
) -> Manifest:
    with storage.sessions.borrowed(session):
        members = _members(storage, session)
        warnings += (f"child {child!r} cannot be read" for child, ok in members.items() if not ok)
        ids = [member for member, is_readable in members.items() if is_readable]
        places = _captured_places(storage, ids)
        blobs.begin("saving sessions", 0, 0.1, 0)
        sessions = [
            _save_session(storage, member, blobs, warnings, redact, gather) for member in ids
        ]
        saved = {}
        for prefix, place in places.items():
            if prefix == WORKSPACE and not place.is_dir():
                warnings.append(f"the workspace {place} is missing")
            elif not place.is_dir():  # an empty folder must not pass for it
                raise SidecarError(ErrorKind.IO_ERROR, f"mount {prefix} is missing: {place}")
            else:
                blobs.begin(
                    f"saving {place.name}", 0.1, 0.5, files.size_under(place) if prefix else 2**30
                )
                capture = folders.capture_all if prefix else folders.capture_workspace
                saved[prefix] = SavedFolder(str(place), capture(storage, place, blobs, warnings))
        if _members(storage, session) != members or _captured_places(storage, ids) != places:
            raise SidecarError(
                ErrorKind.SNAPSHOT_CHANGED, "its children or mounts changed: try again"
            )
    warnings += sorted(
        {
            f"mount {prefix} is {mount.content}: its files are not in the snapshot"
            for one in sessions
            for prefix, mount in one.environment.mounts.items()
            if mount.content != "captured"
        }
    )
    if not saved and sessions[0].cwd:
        warnings.append("no workspace files are in it: that takes a checkpoint or a captured mount")
    now = clock.milliseconds(clock.now())
    return Manifest(VERSION, f"agent-sidecar {__version__}", now, session, sessions, saved)


def _members(storage: Storage, session: str) -> dict[str, bool]:
    """Parents first, each with whether it can be read."""
    found = cataloguing.query(storage, lambda db: family.members(db, [session], with_forks=False))
    return {member.id: member.entry is not None or not member.level for member in found}


def _captured_places(storage: Storage, ids: list[str]) -> dict[str, Path]:
    places: dict[str, Path] = {}
    for session in ids:
        with storage.data_dir.reading(session) as (db, _):
            # A session whose turns have all been rewound still has its workspace.
            for row in checkpoints.list_all(db)[-1:]:
                places.setdefault(WORKSPACE, Path(row.workspace))
            mounts = environment.read(db).mounts
        for prefix, mount in mounts.items():
            if mount.content == "captured":
                if mount.path is None:
                    raise SidecarError(ErrorKind.IO_ERROR, f"mount {prefix} has no folder")
                place = Path(os.path.realpath(mount.path))
                if places.setdefault(prefix, place) != place:
                    message = f"its sessions capture different folders as {prefix}"
                    raise SidecarError(ErrorKind.CONFLICT, message)
    return places


def _save_session(
    storage: Storage, session: str, blobs: Blobs, warnings: list[str], redact: bool, gather: bool
) -> SavedSession:
    with storage.sessions.borrowed(session), storage.data_dir.presence.scratch() as scratch:
        with (
            storage.sessions.connection(session) as original,
            session_file.draft(scratch / DATABASE, original) as db,
        ):
            # The manifest has the environment, so the copy holds no credential at all.
            declared, about = environment.read(db), summary.read(db)
            if gather:
                declared = fingerprints.gathered(db, declared, blobs.task, warnings)
            environment.write(db, Environment())
            summary.set_owner(db, None)
            bundle = bundles.save(storage, db, blobs, warnings)
        database = blobs.add_file(scratch / DATABASE)
    place = storage.data_dir.folder(session) / ATTACHMENTS
    attachments = (
        folders.capture_all(storage, place, blobs, warnings) if place.is_dir() else Tree([], [])
    )
    if others := _hosts_files(storage.data_dir.folder(session)):
        warnings.append(f"a host's own files in the folder of {session!r} are not saved: {others}")
    running = running_jobs(declared)
    warnings += (f"job {job!r} is still running, and is not saved" for job in running)
    declared = attrs.evolve(
        declared, jobs={k: v for k, v in declared.jobs.items() if k not in running}
    )
    if redact:
        declared = secrets.redacted(declared)
        if redaction.redact(declared.profiles) != declared.profiles:
            warnings.append(
                f"the profiles of {session!r} seem to hold a credential, which is saved as it is:"
                " mark it in the environment's secrets"
            )
    return SavedSession(session, declared, database, attachments, about.title, about.cwd, bundle)


def _hosts_files(folder: Path) -> str:
    ours = (DATABASE, "session.vscode")
    names = set(files.names_in(folder)) - {ATTACHMENTS, ATTACHMENT_LINKS, UNDO}
    return ", ".join(sorted(name for name in names if not name.startswith(ours)))
