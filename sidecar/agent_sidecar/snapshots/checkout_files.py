"""Planning what a checkout does to one live folder."""

import hashlib
import os
import stat
from collections.abc import Collection
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..support import files
from ..workspace.disk import DiskEntry, as_kept, usual_bits
from ..workspace.plan import Plan, changed_meanwhile
from ..workspace.states import FOLDER, LINK, MAX_FILE_BYTES, folders_of, parents_of
from .blobs import Blobs
from .manifest import SavedFile, SavedLink, Tree


def plan(
    root: Path, now: Tree, wanted: Tree, others: Collection[str], blobs: Blobs, warnings: list[str]
) -> Plan:
    """`now` is what was saved of the folder a moment ago. Nothing else may be replaced.

    `others` are folders inside it that have plans of their own.
    """
    found = Plan(root)
    saved = {leaf.path: leaf for leaf in now.leaves}
    leaves = {leaf.path: leaf for leaf in wanted.leaves}
    folders = {*wanted.directories, *folders_of(leaves)} - {""}
    spared = set(wanted.skipped)
    for path in sorted({*saved, *leaves, *folders, *now.directories}):
        if any(f"{path}/".startswith(f"{other}/") for other in others):
            continue
        old, new = saved.get(path), leaves.get(path)
        is_wanted = new is not None or path in folders
        if (old and old == new) or not (is_wanted or spared.isdisjoint([path, *parents_of(path)])):
            continue
        if isinstance(new, SavedFile) and new.blob.size > MAX_FILE_BYTES:
            warnings.append(f"{path} is too large to be checked out; load the snapshot instead")
            continue
        obstacle = found.disk.obstacle(path)
        present = None if obstacle else found.disk.read(path)
        is_folder = present is not None and stat.S_ISDIR(present.mode)
        if obstacle or (present and not is_folder and not old):
            found.blocked.add(path)
        elif old and not _is_as_saved(present, old):
            raise changed_meanwhile(str(root / path))
        elif isinstance(new, SavedFile):
            mode = stat.S_IFREG | wanted.bits_for(new)
            found.put(path, present, mode, blobs.path(new.blob).read_bytes)
        elif isinstance(new, SavedLink):
            found.put(path, present, LINK, os.fsencode(new.target).__bytes__)
        elif is_wanted:
            kept = stat.S_IMODE(present.mode) if present and is_folder else usual_bits(FOLDER)
            mode = FOLDER | (wanted.modes[path] & 0o3777 if path in wanted.modes else kept)
            opens = mode & 0o077 & ~kept if is_folder else 0
            if opens and _holds_others(root, path, saved):
                mode &= ~opens
                warnings.append(f"{root / path} stays closed: it holds files that no snapshot has")
            if present is None or present.mode != as_kept(mode):
                found.put(path, present, mode)
        elif present and (not is_folder or wanted.modes or wanted.directories):
            found.put(path, present, 0)
    # A tree of version 1 may not say which folders there were.
    found.complete(() if wanted.modes else list(found.changes), keep=folders)
    if found.forbidden:
        message = f"nothing was changed, since {root / min(found.forbidden)} may not be written"
        raise SidecarError(ErrorKind.READ_ONLY, message)
    warnings += (
        f"{root / path} is left as it is: what is there now cannot be saved or replaced"
        for path in sorted(found.blocked)
    )
    return found


def _holds_others(root: Path, folder: str, saved: Collection[str]) -> bool:
    inside = (Path(up, name) for up, _, names in files.walk(root / folder) for name in names)
    return any(path.relative_to(root).as_posix() not in saved for path in inside)


def _is_as_saved(present: DiskEntry | None, saved: SavedFile | SavedLink) -> bool:
    if isinstance(saved, SavedLink):
        return present == DiskEntry(LINK, os.fsencode(saved.target))
    if present is None or not stat.S_ISREG(present.mode):
        return False
    return hashlib.sha256(present.data).hexdigest() == saved.blob.sha256
