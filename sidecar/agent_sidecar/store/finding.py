"""Finding a text in a database: a session's file, a saved state's, or the sandbox records.

Text columns are found from the schema, so that a new one is covered with no change here.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import attrs

from ..support.secret import Secret, utf8
from . import contents, events, graph_rows, payloads, side_data
from .database import Database, Row, quoted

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
    clean_payloads: set[int] = attrs.Factory(set)
    """The hashes of the events' stored bytes that do not hold it."""

    def __bool__(self) -> bool:
        return any(
            (self.cells, self.events, self.streams, self.contents, self.patches, self.graph_rows)
        )


def find(db: Database, look: Look, secret: Secret, earlier: Held | None = None) -> Held:
    """Unpacking is slow, so the very bytes that an `earlier` search found clean are passed over."""
    held = Held(cells=find_cells(db, look))
    for sequence, data in db.run("SELECT sequence, payload FROM events"):
        if earlier is not None and hash(data) in earlier.clean_payloads:
            continue
        if look(EVENT, payloads.decompressed(data)):
            held.events.add(sequence)
        else:
            held.clean_payloads.add(hash(data))
    _find_in_contents(db, look, held)
    for position, patch in db.run("SELECT position, patch FROM file_edits WHERE length(patch)"):
        if look("edit's patch", contents.decompress(patch, None)):
            held.patches.append(position)
    for stream in _streams(db):
        if look("streamed message", utf8("".join(stream.values()))):
            held.streams.append(list(stream))
    _find_in_graph(db, look, held)
    for cell in titles(db):
        if cell not in held.cells and without_beginnings(secret, cell) != cell.value:
            held.cells.append(cell)
            held.cut_titles += 1
    return held


def find_cells(db: Database, look: Look, *, any_type: bool = False) -> list[Cell]:
    found = []
    tables = "SELECT name, wr FROM pragma_table_list WHERE type = 'table' AND schema = 'main'"
    for table, lacks_ids in db.rows(f"{tables} AND name NOT LIKE 'sqlite%'"):
        described = db.run(f"PRAGMA table_info({quoted(table)})")
        if not (columns := [one[1] for one in described if any_type or one[2] == "TEXT"]):
            continue
        what: str = _NAMES.get(table) or table
        values = ", ".join(f"CAST({quoted(column)} AS BLOB)" for column in columns)
        query = f"SELECT {'NULL' if lacks_ids else 'rowid'}, {values} FROM {quoted(table)}"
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


def titles(db: Database) -> Iterator[Cell]:
    """The title, and what import and capture have noted, which may have one."""
    for row, title in db.rows("SELECT rowid, title FROM session WHERE title IS NOT NULL"):
        yield Cell("session", "title", row, title)
    for table in ("metadata", "turn_data"):
        query = f"SELECT rowid, value FROM {table} WHERE key GLOB ?"
        for row, value in db.rows(query, f"{side_data.OWN_PREFIX}*"):
            yield Cell(table, "value", row, value)


def without_beginnings(secret: Secret, cell: Cell) -> str:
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
    if db.has_table("undo_files"):
        yield "undo_files", "path", "saved copy, perhaps the only one, of"


def _streams(db: Database) -> Iterator[dict[int, str]]:
    """For each message that has deltas: its own text and theirs, by their events' numbers."""
    streams: dict[str, dict[int, str]] = {}
    for sequence in db.column("SELECT sequence FROM events WHERE type = ?", events.DELTA):
        if message := events.message_of(delta := events.payload_of(db, sequence)):
            if message not in streams:
                begun = events.sequence_of(db, message)
                content = streamed_text(events.payload_of(db, begun)) if begun else None
                streams[message] = {begun: content} if begun and content else {}
            streams[message][sequence] = delta["content"]
    yield from streams.values()


def streamed_text(payload: Any) -> str | None:
    """The text that a delta would go on from."""
    match payload:
        case {"content": str(content)} | {"content": [*_, {"text": str(content)}]}:
            return content
    return None


def _find_in_graph(db: Database, look: Look, held: Held) -> None:
    for row, state in graph_rows.states(db):
        if state is None:
            held.unread_graph_rows += 1
        elif look("LangGraph state", state):
            held.graph_rows.append(row)


def edited_paths(db: Database) -> list[str]:
    return db.column("SELECT DISTINCT file_path FROM file_edits")


def saved_paths(db: Database) -> list[Row]:
    """The workspace and path of each file of a saved state."""
    tables = [table for table in ("undo_files", "undo_erased") if db.has_table(table)]
    return [row for one in tables for row in db.rows(f"SELECT workspace, path FROM undo, {one}")]
