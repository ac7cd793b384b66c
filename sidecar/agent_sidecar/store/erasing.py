"""Finding a text in a database and erasing it, in a session's file or a saved state's.

Text columns are found from the schema, so that a new one is covered with no change here.
"""

import base64
import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import apsw
import attrs

from agent_sidecar_protocol.payloads import PAYLOADS

from ..support import files
from ..support.secret import Secret, utf8
from . import bookmarks, captures, contents, events, migrations, payloads, side_data, unused_space
from .contents import zstd
from .database import Database, Row, file_name

Look = Callable[[str, bytes], bool]
"""Is shown what something is and its bytes, and says whether they hold the text."""

EVENT = "event"
_NAMES = {
    "session": "title or other detail",
    "events": "event's id or type",
    "turns": "turn's id",
    "turn_data": "turn data",
    "local_turns": "local turn",
    "file_edits": "edit's path or id",
    "drafts": "draft",
    "reviews": "review mark",
    "attachment_names": "attachment's name",
}
# They name a folder or a ref, which a marker would cut them off from.
_LEFT_ALONE = {
    "session": {"id", "parent", "root"},
    "children": {"id"},
    "checkpoints": {"workspace", "repository", "prefix", "ref", "commit", "extra_repository"},
    "undo": {"workspace"},
    "run": {"session"},
}
_GRAPH_KEYS, _GRAPH_CLEAR = (b"langgraph/c/", b"langgraph/r/"), b"1::"
_OWN_WORDS = ("assistant", "arguments", "messageId", "stopReason", "toolCallId", "langgraph/")
_PIECE_BYTES = 2**22


class Cell(NamedTuple):
    table: str
    column: str
    row: int | None
    """None in a table without row ids."""
    value: str


@attrs.define
class Held:
    """What holds the text in one file."""

    cells: list[Cell] = attrs.Factory(list)
    events: set[int] = attrs.Factory(set)
    streams: list[list[int]] = attrs.Factory(list)
    contents: set[int] = attrs.Factory(set)
    patches: list[int] = attrs.Factory(list)
    graph_rows: list[int] = attrs.Factory(list)
    cut_titles: int = 0
    """How many of the cells hold only the text's beginning."""
    unread_graph_rows: int = 0
    """Encrypted, damaged or of a newer form."""

    def __bool__(self) -> bool:
        return any(
            (self.cells, self.events, self.streams, self.contents, self.patches, self.graph_rows)
        )


def is_own_word(text: str) -> bool:
    """Whether the format itself is written with it, so that erasing it would break sessions."""
    words = [*migrations.MIGRATIONS, *PAYLOADS, *_OWN_WORDS, captures.KEY]
    words += bookmarks.KEY, bookmarks.RECEIPT_KEY, events.CUTOFF
    return any(text in word for word in words)


def find(db: Database, look: Look, secret: Secret) -> Held:
    held = Held(cells=find_cells(db, look))
    for sequence, data in db.run("SELECT sequence, payload FROM events"):
        if look(EVENT, payloads.decompressed(data)):
            held.events.add(sequence)
    _find_in_contents(db, look, held)
    for position, patch in db.run("SELECT position, patch FROM file_edits WHERE length(patch)"):
        if look("edit's patch", contents.decompress(patch, None)):
            held.patches.append(position)
    for stream in _streams(db):
        if look("streamed message", utf8("".join(stream.values()))):
            held.streams.append(list(stream))
    _find_in_graph(db, look, held)
    for cell in _titles(db):
        if cell not in held.cells and _without_beginnings(secret, cell) != cell.value:
            held.cells.append(cell)
            held.cut_titles += 1
    return held


def find_cells(db: Database, look: Look, *, any_type: bool = False) -> list[Cell]:
    found = []
    tables = "SELECT name, wr FROM pragma_table_list WHERE type = 'table' AND schema = 'main'"
    for table, lacks_ids in db.rows(f"{tables} AND name NOT LIKE 'sqlite%'"):
        described = db.run(f"PRAGMA table_info({_quoted(table)})")
        if not (columns := [one[1] for one in described if any_type or one[2] == "TEXT"]):
            continue
        what: str = _NAMES.get(table) or table
        values = ", ".join(f"CAST({_quoted(column)} AS BLOB)" for column in columns)
        query = f"SELECT {'NULL' if lacks_ids else 'rowid'}, {values} FROM {_quoted(table)}"
        for row, *cells in db.run(query):
            if look(what, b"\n\0".join(filter(None, cells))):
                named = zip(columns, cells, strict=True)
                found += [Cell(table, name, row, _lenient(one)) for name, one in named if one]
    return found


def _lenient(data: bytes) -> str:
    try:
        return data.decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:
        return data.decode(errors="replace")


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def _titles(db: Database) -> Iterator[Cell]:
    """The title, and what import and capture have noted, which may have one."""
    for row, title in db.rows("SELECT rowid, title FROM session WHERE title IS NOT NULL"):
        yield Cell("session", "title", row, title)
    for table in ("metadata", "turn_data"):
        query = f"SELECT rowid, value FROM {table} WHERE key GLOB ?"
        for row, value in db.rows(query, f"{side_data.OWN_PREFIX}*"):
            yield Cell(table, "value", row, value)


def _without_beginnings(secret: Secret, cell: Cell) -> str:
    return (secret.erase_title if cell.table == "session" else secret.erase_note)(cell.value)


def is_in_unfinished_reply(db: Database, held: Held) -> bool:
    """Whether a message that holds it is still to be stored whole."""
    messages: set[int | None] = set(held.events)
    for stream in held.streams:
        message = events.message_of(events.payload_of(db, stream[-1]))
        messages.add(events.sequence_of(db, message or ""))
    return any(one is None or events.is_partial(events.payload_of(db, one)) for one in messages)


def _find_in_contents(db: Database, look: Look, held: Held) -> None:
    @lru_cache(8)
    def unpacked(content: int) -> bytes:
        base, data = db.run("SELECT base, data FROM contents WHERE id = ?", content).get
        if base is not None and base >= content:  # it may lead in a circle
            return contents.read(db, content)
        return contents.decompress(data, None if base is None else unpacked(base))

    names: dict[int, list[str]] = defaultdict(list)
    for content in db.column("SELECT DISTINCT content FROM event_strings"):
        names[content].append(EVENT)
    for table, column, what in _files(db):
        for path, *sides in db.rows(f"SELECT {column}, before, after FROM {table}"):
            for side in filter(None, sides):
                names[side].append(f"{what} {path}")
    for content in db.column("SELECT id FROM contents ORDER BY id"):
        whats = dict.fromkeys(names.get(content, ["unused content"]))
        if sum(look(what, unpacked(content)) for what in whats):
            held.contents.add(content)
            query = "SELECT event FROM event_strings WHERE content = ?"
            held.events.update(db.column(query, content))


def _files(db: Database) -> Iterator[tuple[str, str, str]]:
    yield "file_edits", "file_path", "stored version of"
    if _has(db, "undo_files"):
        yield "undo_files", "path", "saved copy, perhaps the only one, of"


def _has(db: Database, table: str) -> bool:
    return bool(db.value("SELECT 1 FROM sqlite_schema WHERE name = ?", table))


def _streams(db: Database) -> Iterator[dict[int, str]]:
    """For each message that has deltas: its own text and theirs, by their events' numbers."""
    streams: dict[str, dict[int, str]] = {}
    for sequence in db.column("SELECT sequence FROM events WHERE type = ?", events.DELTA):
        if message := events.message_of(delta := events.payload_of(db, sequence)):
            if message not in streams:
                begun = events.sequence_of(db, message)
                content = _content(events.payload_of(db, begun)) if begun else None
                streams[message] = {begun: content} if begun and content else {}
            streams[message][sequence] = delta["content"]
    yield from streams.values()


def _content(payload: Any) -> str | None:
    """The text that a delta would go on from."""
    match payload:
        case {"content": str(content)} | {"content": [*_, {"text": str(content)}]}:
            return content
    return None


def _find_in_graph(db: Database, look: Look, held: Held) -> None:
    query = "SELECT rowid, CAST(key AS BLOB), CAST(value AS BLOB) FROM metadata"
    for row, key, value in db.run(f"{query} WHERE key GLOB 'langgraph/*'"):
        if key.startswith(_GRAPH_KEYS):
            if (state := _graph_state(value)) is None:
                held.unread_graph_rows += 1
            elif look("LangGraph state", state):
                held.graph_rows.append(row)


def _graph_state(value: bytes) -> bytes | None:
    """The MessagePack in a row that the LangGraph adapter wrote in the clear."""
    if not value.startswith(_GRAPH_CLEAR):
        return None
    try:
        return zstd.decompress(base64.b64decode(value.removeprefix(_GRAPH_CLEAR), validate=True))
    except (ValueError, zstd.ZstdError):
        return None


def erase(db: Database, secret: Secret, held: Held) -> None:
    """Events keep their numbers, ids and times."""
    for stream in held.streams:
        _erase_stream(db, secret, stream)
    for sequence in sorted(held.events):
        events.set_payload(db, sequence, secret.erase_within(events.payload_of(db, sequence)))
    for row in held.graph_rows:
        value = db.run("SELECT CAST(value AS BLOB) FROM metadata WHERE rowid = ?", row).get
        options: dict[int, int] = {zstd.CompressionParameter.checksum_flag: 1}
        packed = zstd.compress(secret.blank(_graph_state(value) or b""), options=options)
        value = (_GRAPH_CLEAR + base64.b64encode(packed)).decode()
        db.run("UPDATE metadata SET value = ? WHERE rowid = ?", value, row)
    _drop_edited(db, secret, held)
    if _has(db, "undo_files"):
        _drop_saved(db, secret, held.contents)
    for file, name in side_data.attachment_names(db).items():
        if secret.is_in(utf8(name)):  # its file's name may have a part of it, in small letters
            db.run("DELETE FROM attachment_names WHERE file = ?", file)
    titles = set(_titles(db))
    for cell in held.cells:
        value = _without_beginnings(secret, cell) if cell in titles else secret.erase(cell.value)
        erase_cell(db, cell, value)
    _delete_contents(db, held.contents)


def erase_cell(db: Database, cell: Cell, value: str) -> None:
    """Where two names would become the same, the second gets a number."""
    if value == cell.value or cell.column in _LEFT_ALONE.get(cell.table, ()):
        return
    column = _quoted(cell.column)
    where, key = (column, cell.value) if cell.row is None else ("rowid", cell.row)
    for number in itertools.count(1):
        name = value if number == 1 else f"{value}-{number}"
        try:
            db.run(f"UPDATE {_quoted(cell.table)} SET {column} = ? WHERE {where} = ?", name, key)
        except apsw.ConstraintError as error:
            if "UNIQUE" not in str(error):
                raise
        else:
            return


def _erase_stream(db: Database, secret: Secret, stream: list[int]) -> None:
    stored = [events.payload_of(db, sequence) for sequence in stream]
    erased = secret.erase_across([_content(payload) or "" for payload in stored])
    for sequence, payload, new in zip(stream, stored, erased, strict=True):
        if new != _content(payload):
            if isinstance(payload["content"], str):
                payload["content"] = new
            else:
                payload["content"][-1]["text"] = new
            events.set_payload(db, sequence, payload)


def _drop_edited(db: Database, secret: Secret, held: Held) -> None:
    """An edit's missing side reads as unknown, but a rename's as the same as its other side."""
    for position in held.patches:
        db.run("UPDATE file_edits SET patch = NULL WHERE position = ?", position)
    query = "SELECT position, kind, file_path, original_path, before, after FROM file_edits"
    for position, kind, path, original, *sides in db.rows(query):
        is_named = secret.is_in(utf8(f"{path}\0{original}"))
        if is_named or not held.contents.isdisjoint(sides):
            drops_both = is_named or kind == "rename"
            kept = [None if drops_both or side in held.contents else side for side in sides]
            _release(db, sides)
            db.run(
                "UPDATE file_edits SET kind = ?, before = ?, after = ?, patch = iif(?, NULL, patch)"
                " WHERE position = ?",
                *("edit" if is_named else kind, *kept, is_named, position),
            )


def _drop_saved(db: Database, secret: Secret, dropped: Collection[int]) -> None:
    """An undo leaves alone a path that has no row. With no `after`, it sees a conflict."""
    for row, path, before, after in db.rows("SELECT rowid, path, before, after FROM undo_files"):
        if before in dropped or secret.is_in(utf8(path)) or (after in dropped and not before):
            db.script("CREATE TABLE IF NOT EXISTS undo_erased (path TEXT)")
            db.run("INSERT INTO undo_erased VALUES (?)", secret.erase(path))
            db.run("DELETE FROM undo_files WHERE rowid = ?", row)
        elif after in dropped:
            db.run("UPDATE undo_files SET after_mode = NULL, after = NULL WHERE rowid = ?", row)


def erased_paths(saved: Database) -> list[str]:
    """The files whose contents a saved state has lost."""
    return saved.column("SELECT path FROM undo_erased") if _has(saved, "undo_erased") else []


def _release(db: Database, ids: Collection[int | None]) -> None:
    for content in filter(None, ids):
        db.run("INSERT INTO released_contents VALUES (?) ON CONFLICT DO NOTHING", content)


def _delete_contents(db: Database, ids: Collection[int]) -> None:
    """The sweep packs anew what was packed against them. It knows nothing of a saved state."""
    _release(db, ids)
    if _has(db, "undo_files"):
        db.run(
            "DELETE FROM released_contents WHERE id IN"
            " (SELECT before FROM undo_files UNION SELECT after FROM undo_files)"
        )
    contents.sweep(db)


def erase_in_sandbox_records(db: Database, secret: Secret, cells: list[Cell]) -> None:
    """A sandbox that still exists needs its record as it is."""
    live = set(db.column("SELECT key FROM box WHERE state != 'destroyed'"))
    for cell in cells:
        if cell.table != "box" or cell.row not in live:
            erase_cell(db, cell, secret.erase(cell.value))


def replace_commits(db: Database, commits: Mapping[str, str]) -> None:
    for column in ('"commit"', "extra_commit"):
        for number, old in db.rows(f"SELECT number, {column} FROM checkpoints"):
            if old in commits:
                query = f"UPDATE checkpoints SET {column} = ? WHERE number = ?"
                db.run(query, commits[old], number)


def edited_paths(db: Database) -> list[str]:
    return db.column("SELECT DISTINCT file_path FROM file_edits")


def saved_paths(db: Database) -> list[Row]:
    """The workspace and path of each file of a saved state."""
    tables = [table for table in ("undo_files", "undo_erased") if _has(db, table)]
    return [row for one in tables for row in db.rows(f"SELECT workspace, path FROM undo, {one}")]


def compact(db: Database) -> None:
    """Leave nothing of deleted rows, in the file or its log. Packed ones cannot be looked for."""
    db.script("VACUUM")
    db.connection.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)


def zero_unused(db: Database, path: Path) -> None:
    """As `compact`, for a file that no one else can open. It writes only the pages that need it.

    `db` loses its locks, and must write no more.
    """
    if db.value("PRAGMA freelist_count"):
        db.script("PRAGMA incremental_vacuum")
    if db.value("PRAGMA freelist_count"):
        compact(db)
    db.connection.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
    unused_space.zero(path)
    files.sync(path)


def bytes_of(path: Path, overlap: int) -> Iterator[bytes]:
    """Through SQLite's own file layer: a plain close() would drop this process's locks on it."""
    flags = apsw.SQLITE_OPEN_MAIN_DB | apsw.SQLITE_OPEN_READONLY
    file = apsw.VFSFile("", file_name(path), [flags, 0])
    try:
        size = file.xFileSize()
        for offset in range(0, size, _PIECE_BYTES):
            yield file.xRead(min(_PIECE_BYTES + overlap, size - offset), offset)
    finally:
        file.xClose()
