"""What a snapshot says of itself, and the checks that make it safe to act on."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import PurePath

import attrs

from agent_sidecar_protocol import Environment, ErrorKind, SidecarError, session_id
from agent_sidecar_protocol.converter import converter, from_wire
from agent_sidecar_protocol.table import SessionRef

from ..workspace.disk import usual_bits
from ..workspace.states import EXECUTABLE, is_inside

VERSION = 3
_MAX_PATH_LENGTH, _MAX_PATH_DEPTH = 4096, 512
_NO_FILE_NAME = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")
WORKSPACE = ""
"""The prefix of the folder that the checkpoints are of. A mount's starts with a slash."""


@attrs.frozen
class Blob:
    sha256: str
    size: int


@attrs.frozen
class SavedFile:
    path: str
    mode: int
    blob: Blob


@attrs.frozen
class SavedLink:
    path: str
    target: str


@attrs.frozen
class Tree:
    """A folder's files in a snapshot.

    Version 1 has neither `links` nor `modes`, and lists no folders of a workspace.
    """

    files: list[SavedFile]
    directories: list[str]
    skipped: list[str] = attrs.Factory(list)
    """What was there but not saved, which a checkout must not take for absent."""
    links: list[SavedLink] = attrs.Factory(list)
    modes: dict[str, int] = attrs.Factory(dict)
    """The permissions of each of `directories`, and under the empty name those of the top."""

    @property
    def leaves(self) -> list[SavedFile | SavedLink]:
        return [*self.files, *self.links]

    def bits_for(self, file: SavedFile) -> int:
        """The permissions that it gets here.

        Windows gives a tree no `modes`, and says that everyone may do the same with a file.
        """
        bits = file.mode & 0o777
        is_made_up = not self.modes and bits in (0o444, 0o555, 0o666, 0o777)
        return bits & usual_bits(EXECUTABLE) if is_made_up else bits


@attrs.frozen
class SavedFolder:
    source: str
    tree: Tree


@attrs.frozen
class SavedSession:
    id: SessionRef
    environment: Environment
    database: Blob
    attachments: Tree
    title: str | None = None
    cwd: str | None = None
    checkpoints: Blob | None = None


@attrs.frozen
class Manifest:
    version: int
    producer: str
    created_at: int
    session: SessionRef
    sessions: list[SavedSession]
    folders: dict[str, SavedFolder]

    def blobs(self) -> Iterator[Blob]:
        """Once for each use."""
        for session in self.sessions:
            yield from filter(None, (session.database, session.checkpoints))
            yield from (file.blob for file in session.attachments.files)
        for folder in self.folders.values():
            yield from (file.blob for file in folder.tree.files)


def encode(manifest: Manifest) -> bytes:
    return json.dumps(converter.unstructure(manifest), indent=1).encode()


def decode(data: bytes) -> Manifest:
    try:
        fields = json.loads(data.decode())
        found = fields.get("version")
    except (ValueError, RecursionError, AttributeError):
        raise corrupt("its manifest is no JSON object") from None
    if type(found) is not int or not 1 <= found <= VERSION:
        message = f"the snapshot has version {found!r:.20}, and this release reads 1 to {VERSION}"
        shown = found if type(found) is int else None
        raise SidecarError(ErrorKind.NEWER_FORMAT, message, found=shown, expected=VERSION)
    try:
        manifest = from_wire(fields, Manifest)
    except SidecarError as error:
        raise corrupt(error.message.replace("params", "manifest")) from None
    faults = [*_faults(manifest)]
    faults += (
        f"session {session['id']!r} states no restrictions"
        for session in fields["sessions"]
        if "restrictions" not in session["environment"]
    )
    if faults:
        raise corrupt("; ".join(sorted(faults)[:20]))
    return manifest


def corrupt(cause: str) -> SidecarError:
    return SidecarError(ErrorKind.CORRUPT, f"the snapshot is refused: {cause}")


def _faults(manifest: Manifest) -> Iterator[str]:
    ids = [session.id for session in manifest.sessions]
    if manifest.session not in ids:
        yield "its main session is not among its sessions"
    yield from (f"session {twin!r} is there twice" for twin in _twins(map(session_id, ids)))
    for blob in manifest.blobs():
        if not re.fullmatch("[0-9a-f]{64}", blob.sha256) or blob.size < 0:
            yield f"{blob.sha256[:70]!r} names no blob"
    for session in manifest.sessions:
        yield from _faults_of(session.attachments, may_name_git=True)
        for prefix, mount in session.environment.mounts.items():
            if mount.content == "captured" and prefix not in manifest.folders:
                yield f"the files of mount {prefix!r} are missing"
            yield from (
                f"{path!r} leads outside" for path in mount.fingerprints if not is_inside(path)
            )
    for folder in manifest.folders.values():
        yield from _faults_of(folder.tree, may_name_git=False)


def is_too_long(path: str) -> bool:
    return len(path) > _MAX_PATH_LENGTH or path.count("/") >= _MAX_PATH_DEPTH


def _faults_of(tree: Tree, *, may_name_git: bool) -> Iterator[str]:
    leaves = [leaf.path for leaf in tree.leaves]
    paths = [*leaves, *set(tree.directories)]
    if long := [path for path in paths if is_too_long(path)]:
        yield from (f"path {path[:100]!r} is too long or too deep" for path in long)
        return
    for path in paths:
        is_safe = is_inside(path.lower().replace(".git", "git") if may_name_git else path)
        if not is_safe or PurePath(path).as_posix() != path or _NO_FILE_NAME.search(path):
            yield f"path {path!r} is absolute, leads outside or is not in its plain form"
    for link in tree.links:
        if not 0 < len(link.target) <= _MAX_PATH_LENGTH or _NO_FILE_NAME.search(link.target):
            yield f"link {link.path!r} has no valid target"
    # In this order, whatever lies inside a path comes right after it.
    in_order = itertools.pairwise(sorted(f"{path}/" for path in paths))
    holders = {path[:-1] for path, following in in_order if following.startswith(path)}
    yield from (f"path {twin!r} is there twice" for twin in holders.intersection(leaves))


def _twins(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]
