"""Taking live sessions and their folders back to a snapshot. The present is saved as one first."""

from collections.abc import Collection, Mapping
from contextlib import ExitStack
from pathlib import Path

import attrs

from agent_sidecar_protocol import (
    CheckoutSnapshot,
    Environment,
    ErrorKind,
    Landed,
    Mount,
    SidecarError,
    disk_name,
)

from ..recovery import settling
from ..recovery.landing import land
from ..rewind import other_sessions
from ..sessions.data_dir import read_summary
from ..sessions.storage import Storage
from ..sessions.undo import new_undo_id
from ..store import checkpoints, children, environment, events, summary
from ..store.database import Database
from ..store.summary import Summary
from ..store.undo_file import About
from ..support import files, layout
from ..support.task import Task
from ..support.wording import listed
from ..workspace import replacing
from ..workspace.edits import relative_to
from ..workspace.plan import Plan
from ..workspace.repository import workspace_lock
from ..workspace.steps import Step
from . import archive, checkout_files, gates, loading, saving, secrets
from .blobs import Blobs
from .manifest import WORKSPACE, Manifest
from .staging import Staging

_PRESENT = "present.tar"


def checkout(storage: Storage, task: Task, request: CheckoutSnapshot) -> Landed:
    warnings: list[str] = []
    with loading.unpacked(storage, task, request) as staging, ExitStack() as stack:
        manifest = staging.manifest
        ids = {session.id: session.id for session in manifest.sessions}
        seen: dict[str, Summary] = {}
        live: dict[str, Environment] = {}
        for session in filter(storage.data_dir.exists, ids):
            stack.enter_context(storage.sessions.borrowed(session))
            with storage.data_dir.reading(session) as (db, seen[session]):
                live[session] = environment.read(db)
        environments = gates.environments(manifest, request, live)
        chosen = gates.chosen_places(manifest, request)
        _refuse_busy(storage, seen)
        unverified = gates.check_drift(environments.values(), request, warnings)

        undo_id, present, places = new_undo_id(), None, {}
        if manifest.session in live:
            present = _save_present(storage, task, manifest.session, staging.folder / _PRESENT)
            staging.landing.inside[_PRESENT] = f"{layout.CHECKOUT_UNDOS.pattern}/{undo_id}.tar"
            staging.landing.saved_state.append(_PRESENT)
            shared = present.folders.keys() & manifest.folders.keys()
            places = {prefix: Path(present.folders[prefix].source) for prefix in sorted(shared)}
        moving = {prefix: place for prefix, place in chosen.items() if places.get(prefix) != place}
        gates.refuse_overlapping(set(moving.values()))
        gates.refuse_filled(moving.values())
        staying = {prefix: place for prefix, place in places.items() if prefix not in moving}
        if WORKSPACE in staying:
            _refuse_other_project(storage, manifest, staying[WORKSPACE])
        for place in sorted(set(staying.values())):
            stack.enter_context(workspace_lock(storage.data_dir.root, place))
        settling.settle(storage)  # whoever held one of those locks may have died with it
        if present:
            _stage_files(storage, staging, present, staying, request.source, warnings)
        staging.add_chosen(moving, stack)
        places |= moving
        skipped = _fit_to_live(staging, environments, live, places, warnings)

        def carry_over(db: Database, session: str) -> None:
            if session in live:
                with storage.data_dir.reading(session) as (old, _):
                    _carry_over(old, db, undo_id)

        def refuse_changed() -> None:
            _refuse_busy(storage, seen)
            for session in ids:
                folder = storage.data_dir.folder(session)
                if read_summary(folder, folder.name) != seen.get(session):
                    message = f"session {session!r} was written during the checkout: try again"
                    raise SidecarError(ErrorKind.SNAPSHOT_CHANGED, message)

        staging.add_sessions(ids, environments, places, paths_follow=places, finish=carry_over)
        land(storage, staging.folder, staging.landing, refuse_changed)
    for session in ids:
        storage.claims.pop(session, None)
    return Landed(
        session=manifest.session,
        sessions=ids,
        folders={prefix: str(place) for prefix, place in places.items()},
        workspace=str(places[WORKSPACE]) if WORKSPACE in places else None,
        unverified=unverified,
        skipped_mounts=sorted(skipped),
        untouched=sorted({one.id for one in (present.sessions if present else ())} - ids.keys()),
        warnings=warnings,
        undo_id=undo_id if present else None,
    )


def undo(storage: Storage, task: Task, undo_id: str) -> Landed:
    folder = layout.CHECKOUT_UNDOS.at(storage.data_dir.root)
    if f"{undo_id}.tar" not in files.names_in(folder):
        raise SidecarError(ErrorKind.UNDO_NOT_FOUND, "no checkout saved such a state")
    source = folder / f"{undo_id}.tar"
    return checkout(
        storage, task, CheckoutSnapshot(source=str(source), drift="off", max_bytes=2**62)
    )


def _refuse_busy(storage: Storage, live: Mapping[str, Summary]) -> None:
    presence = storage.data_dir.presence
    busy = [
        session
        for session, found in live.items()
        if presence.is_other_live_process(found.owner)
        or presence.is_open_elsewhere(disk_name(session))
    ]
    gates.refuse(ErrorKind.BUSY, "another process is using these sessions", "sessions", busy)


def _refuse_other_project(storage: Storage, manifest: Manifest, place: Path) -> None:
    """A session may have gone on to a second folder. That must not get the first one's files."""
    source = manifest.folders[WORKSPACE].source
    with storage.data_dir.reading(manifest.session) as (db, _):
        known = {row.workspace for row in checkpoints.of_turns(db)}
    if source in known and Path(source) != place and Path(source).is_dir():
        message = f"nothing was changed: the snapshot is of {source}, but the session is in {place}"
        raise SidecarError(ErrorKind.CONFLICT, message)


def _save_present(storage: Storage, task: Task, session: str, target: Path) -> Manifest:
    """With its secrets: it stays in the data directory, where they already are."""
    with storage.data_dir.presence.scratch() as scratch:
        blobs = Blobs(scratch, task)
        present = saving.save(storage, session, blobs, [], redact=False)
        files.create_file(target)
        archive.write(target, present, blobs)
    return present


def _stage_files(
    storage: Storage,
    staging: Staging,
    present: Manifest,
    places: Mapping[str, Path],
    source: str,
    warnings: list[str],
) -> None:
    """Where captured folders overlap, a mount's tree is the fuller one, and alone counts."""
    files.make_folder(folder := staging.folder / "files", durable=False)
    covered: list[Path] = []
    for prefix in sorted(
        places, key=lambda prefix: (prefix == WORKSPACE, len(places[prefix].parts))
    ):
        place, wanted = places[prefix], staging.manifest.folders[prefix].tree
        if any(place.is_relative_to(other) for other in covered):
            continue
        inner = [
            other.relative_to(place).as_posix() for other in covered if other.is_relative_to(place)
        ]
        # The archive may lie in the folder itself.
        wanted.skipped.extend(filter(None, [relative_to(place, source)]))
        now = present.folders[prefix].tree
        plan = checkout_files.plan(place, now, wanted, inner, staging.blobs, warnings)
        warnings += _others_work(storage, staging.manifest, plan)
        saved = folder / f"{staging.folder.name}-{len(covered)}.db"
        replacing.save(saved, About("before a checkout", str(place), False), plan)
        covered.append(place)


def _others_work(storage: Storage, manifest: Manifest, plan: Plan) -> list[str]:
    """A warning for each other session whose work since the snapshot the plan replaces."""
    since = manifest.created_at * 1000
    runs = {path: [Step(0, None, None, since, since, is_explained=False)] for path in plan.changes}
    authors = other_sessions.who_changed(storage, manifest.session, plan.disk.root, runs, ())
    return [
        f"work of session {other!r} is replaced, and an undo brings it back: "
        + listed(path for path in sorted(authors) if authors[path] == other)
        for other in sorted(set(authors.values()))
    ]


def _fit_to_live(
    staging: Staging,
    environments: dict[str, Environment],
    live: Mapping[str, Environment],
    places: Collection[str],
    warnings: list[str],
) -> set[str]:
    """Match each environment's mounts with the live ones. Returns the prefixes that are skipped."""
    manifest = staging.manifest
    skipped = manifest.folders.keys() - places
    warnings += (
        f"the files saved from {manifest.folders[prefix].source} have no live folder here,"
        " and did not land"
        for prefix in sorted(skipped)
    )
    for saved in manifest.sessions:  # parents come first
        wanted, now = environments[saved.id], live.get(saved.id)
        parent = environments.get(staging.parents[saved.id] or "")
        marks = (now and now.secrets) or []
        if now is None and parent and manifest.session in live:
            wanted, marks = gates.under(wanted, parent), parent.secrets or []
        mounts, unmatched = _matched(wanted, now, places)
        environments[saved.id] = secrets.marked(attrs.evolve(wanted, mounts=mounts), marks)
        skipped |= unmatched
        # A difference in secrets alone is expected.
        new, old = (
            secrets.redacted(secrets.marked(one, marks))
            for one in (environments[saved.id], saved.environment)
        )
        if new.profiles != old.profiles:
            warnings.append(f"session {saved.id!r} has the live profiles, not the saved ones")
        if (new.tools or {}) != (old.tools or {}):
            warnings.append(f"session {saved.id!r} does not have the tools that were saved")
        for prefix in sorted(mounts.keys() & old.mounts.keys() - unmatched):
            if now and _place(new.mounts[prefix]) != _place(old.mounts[prefix]):
                warnings.append(
                    f"mount {prefix} does not have the place and settings that were saved"
                )
    return skipped


def _place(mount: Mount) -> tuple[object, ...]:
    return mount.kind, mount.path, mount.config


def _matched(
    saved: Environment, live: Environment | None, places: Collection[str]
) -> tuple[dict[str, Mount], set[str]]:
    """The mounts to have, and the saved ones that are skipped. A live session gains none."""
    mounts, skipped = dict(live.mounts) if live else {}, set()
    for prefix, mount in saved.mounts.items():
        has_twin = live is None or (prefix in mounts and mounts[prefix].content == mount.content)
        if has_twin and (mount.content != "captured" or prefix in places):
            mounts[prefix] = mount
        else:
            skipped.add(prefix)
            if prefix in mounts:
                mounts[prefix] = attrs.evolve(mounts[prefix], mode=mount.mode)  # the lower by now
    return mounts, skipped


def _carry_over(live: Database, db: Database, undo_id: str) -> None:
    """Give the snapshot's copy of a session what must outlast the checkout."""
    events.reserve_through(db, events.last_sequence(live))
    summary.set_last_undo(db, undo_id)
    for child in {*children.ids(live)} - {*children.ids(db)}:  # their turns are gone
        children.mark_rewound(db, child)
    # Saved rewind states name the live checkpoints, and only those have the ignored files.
    twins = {row.commit: row for row in checkpoints.list_all(db)}
    for row in checkpoints.list_all(live):
        twin = twins.get(row.commit)
        if twin is None:
            checkpoints.put(
                db, attrs.evolve(row, number=checkpoints.last_number(db) + 1, turn=None)
            )
        elif twin.turn is None or (row.is_private and row.extra_repository):
            checkpoints.put(
                db, attrs.evolve(row, number=twin.number, turn=twin.turn, workspace=twin.workspace)
            )
            checkpoints.rename_refs_on_turns(db, {twin.ref: row.ref})
