"""File contents and long strings: stored once by hash, compressed against an earlier version."""

import sys
from typing import Any, NamedTuple

import apsw

from agent_sidecar_protocol import ErrorKind, SidecarError

from .database import Database

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

MAX_CHAIN = 32
# Reading a version unpacks its whole chain, so large files get shorter ones.
_MAX_CHAIN_BYTES = 256 * 1024 * 1024
_MIN_PREFIX_BYTES = 64
_MAX_WINDOW_LOG = 30
_UNPACKING = {zstd.DecompressionParameter.window_log_max.value: _MAX_WINDOW_LOG}
_MAX_CONTENT_BYTES = 1_000_000_000  # the longest value that SQLite itself stores

# Making a compressor costs more than packing an event does. Threads take turns at this one.
_small_packer = zstd.ZstdCompressor()
_SMALL_BYTES = 64 * 1024
# zstd and apsw copy a whole value while they hold the interpreter's lock, which stops every other
# call. So large ones go through zstd in pieces, and through SQLite as blobs. `join` lets go of it.
_PIECE_BYTES = 1024 * 1024

_CHAIN = """
    WITH RECURSIVE chain (id, base, step) AS (
        SELECT id, base, 0 FROM contents WHERE id = ?
        UNION ALL
        SELECT contents.id, contents.base, step + 1 FROM contents JOIN chain
        ON contents.id = chain.base AND step < 1000
    )
    SELECT id FROM chain ORDER BY step DESC
"""
_UNLESS_LARGE = "SELECT sha256, iif(length(data) > ?2, NULL, data) FROM contents WHERE id = ?1"
_UNUSED = """
    SELECT id FROM released_contents AS released
    WHERE NOT EXISTS (SELECT 1 FROM file_edits WHERE before = released.id)
      AND NOT EXISTS (SELECT 1 FROM file_edits WHERE after = released.id)
      AND NOT EXISTS (SELECT 1 FROM event_strings WHERE content = released.id)
"""


class Version(NamedTuple):
    """A stored content. With `data` at hand, it need not be unpacked to serve as a base."""

    id: int
    data: bytes | None = None


def put(db: Database, data: bytes, earlier: Version | None) -> Version:
    digest = _sha256(data)
    if (known := db.value("SELECT id FROM contents WHERE sha256 = ?", digest)) is not None:
        return Version(known, data)
    base, depth, packed = _pack(db, data, earlier)
    is_large = len(packed) > _PIECE_BYTES
    db.run(
        "INSERT INTO contents (sha256, size, base, depth, data) VALUES (?, ?, ?, ?, ?)",
        digest,
        len(data),
        base,
        depth,
        apsw.zeroblob(len(packed)) if is_large else packed,
    )
    content = db.connection.last_insert_rowid()
    if is_large:
        with db.connection.blob_open("main", "contents", "data", content, True) as blob:
            blob.write(packed)
    return Version(content, data)


def _sha256(data: bytes) -> bytes:
    import hashlib  # slow to load, and a listing or a search seldom reads a content

    return hashlib.sha256(data).digest()


def read(db: Database, content: int) -> bytes:
    data = digest = None
    for link in db.column(_CHAIN, content):
        digest, packed = db.run(_UNLESS_LARGE, link, _PIECE_BYTES).get
        if packed is None:
            with db.connection.blob_open("main", "contents", "data", link, False) as blob:
                packed = blob.read()
        data = decompress(packed, data)
    if data is None or _sha256(data) != digest:
        raise SidecarError(ErrorKind.CORRUPT, "a stored content does not match its checksum")
    return data


def sweep(db: Database) -> None:
    """Delete what deleted rows alone used. What was packed against it is packed anew."""
    unused = set(db.column(_UNUSED))
    db.run("DELETE FROM released_contents")
    for content in sorted(unused):
        for heir in db.column("SELECT id FROM contents WHERE base = ?", content):
            if heir not in unused:
                _repack(db, heir, without=unused)
    # A base is older than what it serves, so the newest go first.
    for content in sorted(unused, reverse=True):
        db.run("DELETE FROM contents WHERE id = ?", content)


def _repack(db: Database, content: int, without: set[int]) -> None:
    """Its depth stays as it was, which keeps the depths of its own heirs true."""
    bases = [link for link in db.column(_CHAIN, content)[:-1] if link not in without]
    base = bases[-1] if bases else None
    packed = compress(read(db, content), None if base is None else read(db, base))
    db.run("UPDATE contents SET base = ?, data = ? WHERE id = ?", base, packed, content)


def _pack(db: Database, data: bytes, earlier: Version | None) -> tuple[int | None, int, bytes]:
    """The base, depth and packed bytes of a new content."""
    if earlier is None:
        return None, 0, compress(data, None)
    depth, size = db.run("SELECT depth, size FROM contents WHERE id = ?", earlier.id).get
    if size < _MIN_PREFIX_BYTES:
        return _pack(db, data, None)
    try:
        if depth < min(MAX_CHAIN, _MAX_CHAIN_BYTES // max(size, len(data))):
            base = read(db, earlier.id) if earlier.data is None else earlier.data
            return earlier.id, depth + 1, compress(data, base)
        # The chain is full. Start another from its root while the file still resembles that.
        root = db.value(_CHAIN, earlier.id)
        delta, whole = compress(data, read(db, root)), compress(data, None)
    except SidecarError:  # damage to an old version must not cost the new one
        return _pack(db, data, None)
    return (root, 1, delta) if len(delta) < len(whole) // 2 else (None, 0, whole)


def compress(data: bytes, base: bytes | None) -> bytes:
    if base is None:
        packer = _small_packer if len(data) < _SMALL_BYTES else zstd.ZstdCompressor()
        return _frame(packer, data)
    # By default zstd looks back only 2 MB, and would miss most of a large base.
    window_log = min(max((len(base) + len(data)).bit_length(), 10), _MAX_WINDOW_LOG)
    options = {
        zstd.CompressionParameter.window_log: window_log,
        zstd.CompressionParameter.enable_long_distance_matching: int(len(base) > 256 * 1024),
    }
    prefix = zstd.ZstdDict(base, is_raw=True).as_prefix
    return _frame(zstd.ZstdCompressor(options=options, zstd_dict=prefix), data)  # type: ignore[arg-type]


def _frame(packer: zstd.ZstdCompressor, data: bytes) -> bytes:
    if len(data) <= _PIECE_BYTES:
        return packer.compress(data, zstd.ZstdCompressor.FLUSH_FRAME)
    packer.set_pledged_input_size(len(data))
    pieces = (memoryview(data)[at : at + _PIECE_BYTES] for at in range(0, len(data), _PIECE_BYTES))
    return b"".join([*map(packer.compress, pieces), packer.flush()])


def decompress(packed: bytes, base: bytes | None) -> bytes:
    return unpack(packed, None if base is None else zstd.ZstdDict(base, is_raw=True).as_prefix)


def unpack(packed: bytes, dictionary: Any) -> bytes:
    try:
        # Bounded, since a file from elsewhere may hold a few bytes that unpack to terabytes.
        unpacker = zstd.ZstdDecompressor(dictionary, _UNPACKING)
        parts, size, taken = [], 0, 0
        while size < _MAX_CONTENT_BYTES and (taken < len(packed) or not unpacker.needs_input):
            piece = packed[taken : taken + _PIECE_BYTES] if unpacker.needs_input else b""
            taken += len(piece)
            parts.append(unpacker.decompress(piece, _PIECE_BYTES))
            size += len(parts[-1])
            if unpacker.eof:
                return b"".join(parts)
    except zstd.ZstdError:
        pass
    raise SidecarError(ErrorKind.CORRUPT, "a stored content cannot be unpacked")
