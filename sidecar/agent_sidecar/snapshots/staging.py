"""Building, out of sight, the sessions of a snapshot as they will be here."""

import secrets
from collections.abc import Callable, Mapping
from pathlib import Path

import attrs

from agent_sidecar_protocol import Environment, ErrorKind, SidecarError, disk_name

from ..sessions.data_dir import ATTACHMENTS, DATABASE
from ..sessions.host import Host
from ..sessions.moving import mover
from ..store import checkpoints, environment, relocation, session_file, summary, untrusted
from ..store.database import Database
from ..store.failures import explained
from . import bundles
from .blobs import Blobs
from .journal import Plan
from .manifest import WORKSPACE, Manifest, SavedSession, corrupt


class Staging:
    """Making one checks every database of the snapshot."""

    def __init__(self, host: Host, manifest: Manifest, blobs: Blobs, folder: Path) -> None:
        self.host, self.manifest, self.blobs, self.folder = host, manifest, blobs, folder
        blobs.begin("unpacking", 0.6, 0.95, sum(blob.size for blob in manifest.blobs()))
        for number, session in enumerate(manifest.sessions):
            (place := folder / str(number)).mkdir(mode=0o700)
            blobs.place(session.database, place / DATABASE)
            try:
                with explained():
                    untrusted.check(place / DATABASE)
            except SidecarError as error:
                if error.kind is ErrorKind.CORRUPT:
                    raise corrupt(f"the database of {session.id!r} is damaged: {error}") from None
                raise

    def add_sessions(
        self,
        plan: Plan,
        ids: Mapping[str, str],
        environments: Mapping[str, Environment],
        places: Mapping[str, Path],
        *,
        paths_follow: bool,
        finish: Callable[[Database, str], None] = lambda *_: None,
    ) -> None:
        """`places` says where each captured folder will be. Parents land last, so that a session
        never shows without its children.
        """
        for number, saved in reversed(list(enumerate(self.manifest.sessions))):
            session, place = ids[saved.id], self.folder / str(number)
            with session_file.connect(place / DATABASE) as db, db.transaction(write=True):
                self._rename(db, saved.id, ids)
                environment.write(db, _mounted(environments[saved.id], places))
                self._add_checkpoints(plan, db, saved, session)
                self._relocate(db, places, paths_follow)
                finish(db, session)
            if saved.attachments.files:
                (place / ATTACHMENTS).mkdir(mode=0o700)
                self.blobs.place_tree(saved.attachments, place / ATTACHMENTS)
            # Under its final name, which the trash would need.
            (named := self.folder / "sessions").mkdir(exist_ok=True)
            place.rename(named / disk_name(session))
            plan.sessions[f"sessions/{disk_name(session)}"] = session

    def _rename(self, db: Database, saved_id: str, ids: Mapping[str, str]) -> None:
        old, children = summary.read(db), summary.children(db)
        new = attrs.evolve(
            old,
            id=ids[saved_id],
            parent=old.parent and ids.get(old.parent, old.parent),
            root=old.root and ids.get(old.root, old.root),
            owner=None,
        )
        if new.id != saved_id:
            # Its parent's events name a child's job by the id that it had.
            job = old.task_id or (saved_id if old.kind == "child" else None)
            new = attrs.evolve(new, task_id=job, host=self.host.name)
        summary.write(db, new)
        summary.forget_children(db)
        for child in ids.keys() & children:
            summary.add_child(db, ids[child])

    def _add_checkpoints(self, plan: Plan, db: Database, saved: SavedSession, session: str) -> None:
        home = f"checkpoints/{secrets.token_hex(16)}"
        bundle = self.blobs.path(saved.checkpoints) if saved.checkpoints else None
        bundles.load(db, session, bundle, self.folder / home / "repository", f"{home}/repository")
        plan.moves[home] = home

    def _relocate(self, db: Database, places: Mapping[str, Path], paths_follow: bool) -> None:
        if WORKSPACE in places:
            source = self.manifest.folders[WORKSPACE].source
            for row in checkpoints.list_all(db):
                if row.workspace == source:
                    checkpoints.put(db, attrs.evolve(row, workspace=str(places[WORKSPACE])))
        for prefix, place in places.items() if paths_follow else ():
            if Path(source := self.manifest.folders[prefix].source).is_absolute():
                relocation.relocate(db, mover(source, str(place)))


def _mounted(saved: Environment, places: Mapping[str, Path]) -> Environment:
    """A captured mount with no place is a live one that a checkout leaves alone."""
    mounts = dict(saved.mounts)
    for prefix, mount in saved.mounts.items():
        if mount.content == "captured" and prefix in places:
            mounts[prefix] = attrs.evolve(mount, path=str(places[prefix]))
    return attrs.evolve(saved, mounts=mounts)
