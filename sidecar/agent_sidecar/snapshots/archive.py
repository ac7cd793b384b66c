"""The tar file: the manifest, its checksum, then each blob once.

It is read block by block and strictly. `tarfile`'s own reader takes a cut archive for a whole one,
and holds a header of any length in memory.
"""

import hashlib
import io
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from agent_sidecar_protocol import ErrorKind, SidecarError

from . import manifest as manifests
from .blobs import Blobs
from .manifest import Manifest, corrupt

MAX_MANIFEST_BYTES = 256 * 1024 * 1024
_MANIFEST, _CHECKSUM = "manifest.json", "manifest.sha256"
_BLOCK = tarfile.BLOCKSIZE
_SMALL_BYTES = 4096


def write(path: Path, manifest: Manifest, blobs: Blobs) -> None:
    data = manifests.encode(manifest)
    if len(data) > MAX_MANIFEST_BYTES:
        raise SidecarError(ErrorKind.TOO_LARGE, "the session has too many files for a snapshot")
    distinct = sorted(set(manifest.blobs()), key=lambda blob: blob.sha256)
    blobs.begin("writing the archive", 0.5, 0.8, sum(blob.size for blob in distinct))
    with path.open("wb") as archive:

        def add(name: str, size: int, content: BinaryIO) -> None:
            member = tarfile.TarInfo(name)
            member.size, member.mode, member.mtime = size, 0o600, manifest.created_at // 1000
            archive.write(member.tobuf(tarfile.GNU_FORMAT))
            blobs.pour(content, archive)
            archive.write(bytes(-size % _BLOCK))

        for name, small in ((_MANIFEST, data), (_CHECKSUM, _checksum(data))):
            add(name, len(small), io.BytesIO(small))
        for blob in distinct:
            with blobs.path(blob).open("rb") as content:
                add(f"blobs/{blob.sha256}", blob.size, content)
        archive.write(bytes(2 * _BLOCK))


def read_manifest(path: Path) -> Manifest:
    """Without checking the rest."""
    with path.open("rb") as archive:
        first = next(_members(archive), None)
        return manifests.decode(_read_small(archive, first, _MANIFEST, MAX_MANIFEST_BYTES))


def read(path: Path, blobs: Blobs, max_bytes: int) -> Manifest:
    """No name from the archive is ever used as a path."""
    with path.open("rb") as archive:
        members = _members(archive)
        data = _read_small(archive, next(members, None), _MANIFEST, MAX_MANIFEST_BYTES)
        manifest = manifests.decode(data)
        stated = _read_small(archive, next(members, None), _CHECKSUM, _SMALL_BYTES)
        if stated.split()[:1] != _checksum(data).split():
            raise corrupt("its manifest does not match its checksum")
        if (size := sum(blob.size for blob in manifest.blobs())) > max_bytes:
            message = f"the snapshot holds {size} bytes once unpacked, and {max_bytes} are allowed"
            raise SidecarError(ErrorKind.TOO_LARGE, message)
        blobs.begin("checking the archive", 0.2, 0.6, path.stat().st_size)
        wanted, found = set(manifest.blobs()), set()
        expected = {f"blobs/{blob.sha256}": blob for blob in wanted}
        for member in members:
            if (blob := expected.pop(member.name, None)) is None:
                raise corrupt(f"member {member.name!r} is not in its manifest, or is there twice")
            if (
                member.size != blob.size
                or (actual := blobs.add(archive, blob.size)).sha256 != blob.sha256
            ):
                is_cut = member.size == blob.size and actual.size < blob.size
                raise corrupt("it is cut short" if is_cut else f"{member.name} has been altered")
            found.add(actual)
        if missing := sorted(blob.sha256 for blob in wanted - found):
            raise corrupt(f"blobs are missing: {', '.join(missing[:10])}")
    return manifest


def _members(archive: BinaryIO) -> Iterator[tarfile.TarInfo]:
    """The caller reads each one's content before it asks for the next."""
    while any(block := _exactly(archive, _BLOCK)):
        try:
            member = tarfile.TarInfo.frombuf(block, "utf-8", "replace")
        except (tarfile.HeaderError, ValueError):
            raise corrupt("it is no uncompressed tar file, or a header is damaged") from None
        if member.type == tarfile.XHDTYPE and 0 <= member.size <= _SMALL_BYTES:
            _exactly(archive, member.size)  # times and owners, from a tool that packed it again
        elif member.type in (tarfile.REGTYPE, tarfile.AREGTYPE) and member.size >= 0:
            yield member
        else:
            raise corrupt(f"member {member.name!r} is a link or otherwise no regular file")
        if any(_exactly(archive, -member.size % _BLOCK)):
            raise corrupt(f"the padding after {member.name!r} has been altered")
    rest = _exactly(archive, _BLOCK) + archive.read(tarfile.RECORDSIZE)
    if any(rest) or archive.read(1):
        raise corrupt("something follows its end")


def _read_small(archive: BinaryIO, member: tarfile.TarInfo | None, name: str, limit: int) -> bytes:
    if member is None or member.name != name:
        raise corrupt(f"{name} is not where it belongs")
    if member.size > limit:
        raise SidecarError(ErrorKind.TOO_LARGE, f"the snapshot's {name} is over {limit} bytes")
    return _exactly(archive, member.size)


def _exactly(archive: BinaryIO, size: int) -> bytes:
    if len(data := archive.read(size)) < size:
        raise corrupt("it is cut short, or no tar file")
    return data


def _checksum(data: bytes) -> bytes:
    return f"{hashlib.sha256(data).hexdigest()}\n".encode()
