"""Clearing the bytes of a database file that hold no row.

`secure_delete` is not enough for that. SQLite leaves old copies behind when it moves rows between
pages, and the first release wrote without it. The layout of a page is in SQLite's file format.
"""

import struct
from collections.abc import Iterator
from pathlib import Path

import apsw

from ..support import files
from .database import Database, Row

_FILE_HEADER_BYTES = 100
_PAGE_HEADER = struct.Struct(">x H H H")
_PAGE_HEADER_BYTES = {"leaf": 8, "internal": 12}
_FREE_BLOCK = struct.Struct(">H H")
_NEXT_PAGE_BYTES = 4


def compact(db: Database) -> None:
    """Leave nothing of deleted rows, in the file or its log. Packed ones cannot be looked for."""
    db.script("VACUUM")
    db.connection.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)


def clear(db: Database, path: Path) -> None:
    """As `compact`, for a file that no one else can open. It writes only the pages that need it.

    `db` loses its locks, and must write no more.
    """
    if db.value("PRAGMA freelist_count"):
        db.script("PRAGMA incremental_vacuum")
    if db.value("PRAGMA freelist_count"):
        compact(db)
    db.connection.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
    zero(path)
    files.sync(path)


def zero(path: Path) -> None:
    """For a file with no free pages that no one has open. A clean page is not written to."""
    with Database(path, read_only=True) as db:
        size = db.value("PRAGMA page_size")
        pages = db.run("SELECT pageno, pagetype, payload FROM dbstat WHERE unused ORDER BY 1")
        with_room: list[Row] = pages.fetchall()
    with path.open("r+b") as file:
        for number, kind, payload in with_room:
            file.seek((number - 1) * size)
            page = bytearray(before := file.read(size))
            for start, end in _unused(before, number, kind, payload):
                page[start:end] = bytes(end - start)
            if page != before:
                file.seek((number - 1) * size)
                file.write(page)


def _unused(page: bytes, number: int, kind: str, payload: int) -> Iterator[tuple[int, int]]:
    """All but the gaps between cells that are too short to be listed, of three bytes at most."""
    if kind == "overflow":
        yield _NEXT_PAGE_BYTES + payload, len(page)
    elif kind in _PAGE_HEADER_BYTES:
        header = _FILE_HEADER_BYTES if number == 1 else 0
        block, cells, first_cell = _PAGE_HEADER.unpack_from(page, header)
        yield header + _PAGE_HEADER_BYTES[kind] + 2 * cells, first_cell or len(page)
        while block:
            following, length = _FREE_BLOCK.unpack_from(page, block)
            yield block + _FREE_BLOCK.size, block + length
            block = following
