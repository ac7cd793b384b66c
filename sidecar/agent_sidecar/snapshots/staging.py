"""Building, out of sight, the sessions of a snapshot as they will be here."""

import secrets
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

import attrs

from agent_sidecar_protocol import Environment, ErrorKind, SidecarError, disk_name

from ..recovery.landing import Landing
from ..sessions.storage import Storage
from ..store import checkpoints, children, environment, session_file, summary
from ..store.database import Database
from ..store.failures import as_sidecar_errors
from ..store.whole_file import relocation, untrusted
from ..support import files, layout
from ..support.layout import ATTACHMENTS, DATABASE
from ..workspace.disk import usual_bits
from ..workspace.moved_paths import mover
from ..workspace.states import FOLDER
from . import bundles
from .blobs import Blobs
from .manifest import WORKSPACE, Manifest, SavedSession, Tree, corrupt


class Staging:
    """A snapshot's sessions, unpacked in scratch.

    Making one checks every database of the snapshot.
    """

    def __init__(self, storage: Storage, manifest: Manifest, blobs: Blobs, folder: Path) -> None:
        self.storage, self.manifest, self.blobs, self.folder = storage, manifest, blobs, folder
        self.landing = Landing()
        self.parents: dict[str, str | None] = {}
        blobs.begin("unpacking", 0.6, 0.95, sum(blob.size for blob in manifest.blobs()))
        for number, session in enumerate(manifest.sessions):
            (place := folder / str(number)).mkdir(mode=0o700)
            blobs.place(session.database, place / DATABASE)
            try:
                with as_sidecar_errors():
                    self.parents[session.id] = untrusted.check(place / DATABASE).parent
            except SidecarError as error:
                if error.kind is ErrorKind.CORRUPT:
                    raise corrupt(f"the database of {session.id!r} is damaged: {error}") from None
                raise

    def add_sessions(
        self,
        ids: Mapping[str, str],
        environments: Mapping[str, Environment],
        places: Mapping[str, Path],
        *,
        paths_follow: Collection[str],
        finish: Callable[[Database, str], None] = lambda *_: None,
    ) -> None:
        """`places` says where each captured folder will be, and recorded paths follow the folders
        in `paths_follow`. Parents land last, so that a session never shows without its children.
        """
        for number, saved in reversed(list(enumerate(self.manifest.sessions))):
            session, place = ids[saved.id], self.folder / str(number)
            with session_file.connect(place / DATABASE) as db, db.transaction(write=True):
                self._rename(db, saved.id, ids)
                environment.write(db, _mounted(environments[saved.id], places))
                self._add_checkpoints(db, saved, session)
                self._relocate(db, places, paths_follow)
                finish(db, session)
            if saved.attachments.leaves:
                (place / ATTACHMENTS).mkdir(mode=0o700)
                self.blobs.place_tree(saved.attachments, place / ATTACHMENTS)
            # Under its final name, which the trash would need.
            (named := self.folder / "sessions").mkdir(exist_ok=True)
            place.rename(named / disk_name(session))
            self.landing.sessions.append(session)

    def add_folder(
        self, destination: Path, trees: Iterable[tuple[str, Tree]], stack: ExitStack
    ) -> None:
        """Stage trees, each at its relative place, for an absent or empty folder of the user's.

        A folder can only be renamed into place from its own file system, so it is built beside
        that.
        """
        draft = stack.enter_context(self.storage.data_dir.presence.draft_beside(destination))
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.mkdir(0o700)  # closed to others until the folders in it have their permissions
        bits = usual_bits(FOLDER)
        for place, tree in trees:
            self.blobs.place_tree(tree, draft / place)
            bits = tree.modes.get("", bits) if place == "." else bits
        if destination.is_dir():  # it must not become more open than the user made it
            bits &= destination.stat().st_mode
        draft.chmod(bits & 0o3777 | 0o700)
        files.sync_tree(draft)
        files.sync(draft.parent)
        self.landing.outside[str(draft)] = str(destination)

    def add_chosen(self, places: Mapping[str, Path], stack: ExitStack) -> None:
        """Stage each captured folder for its own place. A mount's tree wins over its twin's."""
        for place, prefix in {places[prefix]: prefix for prefix in sorted(places)}.items():
            self.add_folder(place, [(".", self.manifest.folders[prefix].tree)], stack)

    def _rename(self, db: Database, saved_id: str, ids: Mapping[str, str]) -> None:
        old, recorded = summary.read(db), children.list_all(db)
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
            new = attrs.evolve(new, task_id=job, host=self.storage.host_name)
        summary.write(db, new)
        children.forget_all(db)
        for child in (child for child in recorded if child.id in ids):
            children.put(db, child._replace(id=ids[child.id]))

    def _add_checkpoints(self, db: Database, saved: SavedSession, session: str) -> None:
        home = f"{layout.CHECKPOINTS.pattern}/{secrets.token_hex(16)}"
        bundle = self.blobs.path(saved.checkpoints) if saved.checkpoints else None
        bundles.load(db, session, bundle, self.folder / home / "repository", f"{home}/repository")
        self.landing.inside[home] = home

    def _relocate(
        self, db: Database, places: Mapping[str, Path], paths_follow: Collection[str]
    ) -> None:
        if WORKSPACE in places:
            source = self.manifest.folders[WORKSPACE].source
            for row in checkpoints.list_all(db):
                if row.workspace == source:
                    checkpoints.put(db, attrs.evolve(row, workspace=str(places[WORKSPACE])))
        # The innermost first, as one folder may lie within another.
        for prefix in sorted(paths_follow, key=lambda one: -len(self.manifest.folders[one].source)):
            if Path(source := self.manifest.folders[prefix].source).is_absolute():
                relocation.relocate(db, mover(source, str(places[prefix])))


def _mounted(saved: Environment, places: Mapping[str, Path]) -> Environment:
    """A captured mount with no place is a live one that a checkout leaves alone."""
    mounts = dict(saved.mounts)
    for prefix, mount in saved.mounts.items():
        if mount.content == "captured" and prefix in places:
            mounts[prefix] = attrs.evolve(mount, path=str(places[prefix]))
    return attrs.evolve(saved, mounts=mounts)
