"""The snapshots in `undo/`, which hold what checkouts replaced: naming and freeing them."""

import hashlib
import os
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import attrs

from agent_sidecar_protocol import KeptCopy, SidecarError, disk_name

from ..sessions.data_dir import DataDir
from ..support import files, layout, locks
from ..support.task import UNWATCHED
from . import archive
from .blobs import Blobs
from .manifest import Manifest, SavedFile, SavedLink


def list_all(root: Path, folders: Collection[str] | None = None) -> Iterator[KeptCopy]:
    """All, or those of the sessions with these folders."""
    for path, manifest in _archives(root):
        if folders is None or (manifest and disk_name(manifest.session) in folders):
            yield KeptCopy(
                id=path.relative_to(root).as_posix(),
                kind="checkoutUndo",
                session=manifest.session if manifest else None,
                size=files.size_under(path),
                files=sorted(set(_differing(manifest))) if manifest else [],
            )


def locked(root: Path) -> AbstractContextManager[None]:
    """Held from reading an archive to replacing it, so that nothing removed comes back."""
    return locks.locked(layout.LOCKS.at(root) / "checkout-undos")


def forget(data_dir: DataDir, folders: Collection[str]) -> None:
    """Remove these sessions' archives, and take the sessions out of their parents' archives."""
    with locked(data_dir.root):
        holding = []
        for path, manifest in _archives(data_dir.root):
            if manifest and disk_name(manifest.session) in folders:
                path.unlink(missing_ok=True)
                files.sync(path.parent)
            elif manifest and any(disk_name(one.id) in folders for one in manifest.sessions):
                holding.append(path)
        for path in holding:  # last, as it needs room
            _rewrite_without(data_dir, path, folders)


def _rewrite_without(data_dir: DataDir, path: Path, folders: Collection[str]) -> None:
    with data_dir.presence.scratch() as scratch:
        blobs = Blobs(scratch / "blobs", UNWATCHED)
        manifest = archive.read(path, blobs, 2**62)
        staying = [one for one in manifest.sessions if disk_name(one.id) not in folders]
        files.create_file(draft := scratch / path.name)
        archive.write(draft, attrs.evolve(manifest, sessions=staying), blobs)
        files.sync(draft)
        files.move(draft, path)


def _archives(root: Path) -> Iterator[tuple[Path, Manifest | None]]:
    """A damaged one has no manifest."""
    for path in sorted(layout.CHECKOUT_UNDOS.at(root).glob("*.tar")):
        try:
            yield path, archive.read_manifest(path)
        except SidecarError:
            yield path, None
        except FileNotFoundError:
            continue


def _differing(manifest: Manifest) -> Iterator[str]:
    """The saved files that are not in their folder as they were saved."""
    for folder in manifest.folders.values():
        for leaf in folder.tree.leaves:
            if not _is_there(path := Path(folder.source, leaf.path), leaf):
                yield str(path)


def _is_there(path: Path, saved: SavedFile | SavedLink) -> bool:
    with suppress(OSError):
        if isinstance(saved, SavedLink):
            return os.readlink(path) == saved.target
        if files.is_regular_file(path) and path.stat().st_size == saved.blob.size:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() == saved.blob.sha256
    return False
