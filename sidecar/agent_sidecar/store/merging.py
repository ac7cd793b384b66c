"""Making a stored session agree with a new reading of its transcript, and keeping all else in it.

An imported event's id is its record's key, a slash and a name. The new reading replaces every
event of a record that it has read too. Any other event stays, whether a host wrote it or the
source has dropped it, and so does whatever hangs on a turn. Events keep their numbers up to the
first that differs, and get new ones from there on.
"""

import bisect
import heapq
import itertools
import re
from collections.abc import Container
from typing import NamedTuple

import attrs

from agent_sidecar_protocol import NewEvent

from . import appending, contents, events, file_edits, payloads, turns
from .database import Database, text
from .whole_file import dump

# For a record without an id of its own. Its key changes when the file is rewritten; its time stays.
_MADE_UP_KEY = re.compile(r"[0-9a-f]+-[0-9]+/\w+")
_ROWS = """
    SELECT sequence, events.id, type, at, turns.id, abandoned, payload, (
        SELECT group_concat(hex(sha256)) FROM event_strings JOIN contents ON content = contents.id
        WHERE event = sequence
    )
    FROM events LEFT JOIN turns ON position = turn ORDER BY sequence
"""
_TURNS_IN_USE = """
    SELECT id FROM turns WHERE event_id IS NOT NULL OR checkpoint_ref IS NOT NULL
    OR position IN (
        SELECT turn FROM turn_data UNION SELECT turn FROM checkpoints
        UNION SELECT turn FROM file_edits UNION SELECT turn FROM children
    )
    OR NOT EXISTS (SELECT 1 FROM events WHERE turn = position)
"""


class Reading(NamedTuple):
    """A session that was built from the start of a source, and what is known of that source."""

    db: Database
    keys: Container[str]
    times: Container[int]
    """Of the records that were read, in microseconds."""
    read_before: range = range(0)
    """The times that earlier imports have covered."""
    is_same_source: bool = False
    """Whether the last import read this source, so that what it now lacks was taken out of it."""


class Merged(NamedTuple):
    added: int
    turn_ids: dict[str, str]
    """The stored id of each turn that the new reading names otherwise."""


class _Row(NamedTuple):
    sequence: int
    id: str
    type: str
    at: int
    turn: str | None
    abandoned: bool
    digest: int
    is_new: bool

    @property
    def key(self) -> str:
        return self.id.rpartition("/")[0]


def times_imported(db: Database) -> range:
    """From the first imported message to the last."""
    query = "SELECT min(at), max(at) FROM events WHERE type = ? AND id LIKE '%/%'"
    first, last = db.row(query, events.MESSAGE) or (None, None)
    return range(0) if first is None else range(first, last + 1)


def has_nothing_new(db: Database, new: Database) -> bool:
    return all(events.sequence_of(db, one) for one in new.column("SELECT id FROM events"))


def merge(db: Database, reading: Reading) -> Merged:
    db.script("PRAGMA defer_foreign_keys = ON")
    old, new = _rows(db, is_new=False), _rows(reading.db, is_new=True)
    names = _stored_turn_ids(old, new)
    removed = _removed_by_user(db, old, new, reading)
    new = [
        row._replace(turn=names.get(row.turn or "", row.turn))
        for row in new
        if row.turn not in removed
    ]
    wanted, places = _interleave(old, new, reading)
    _merge_edits(db, reading.db, names, removed, _calls_taken_back(db, old, wanted))
    in_use, starts = set(db.column(_TURNS_IN_USE)), turns.start_times(db)
    _write_events(db, reading.db, old, wanted, places)
    _order_turns(db, wanted, in_use, starts)
    contents.sweep(db)
    db.script("PRAGMA incremental_vacuum")
    known = {(row.at, row.type, row.digest) for row in old} | {row.id for row in old}
    return Merged(
        sum(known.isdisjoint([row.id, (row.at, row.type, row.digest)]) for row in new), names
    )


def _rows(db: Database, *, is_new: bool) -> list[_Row]:
    rows = []
    for number, name, type, at, turn, abandoned, payload, strings in db.run(_ROWS):
        digest = hash((payloads.decompressed(payload), strings))
        about = number, text(name) or "", text(type), at, text(turn), bool(abandoned)
        rows.append(_Row(*about, digest, is_new))
    return rows


def _beginnings(rows: list[_Row]) -> dict[str, int]:
    """The time of each turn's first event, in order."""
    first: dict[str, int] = {}
    for row in rows:
        if row.turn is not None:
            first.setdefault(row.turn, row.at)
    return first


def _stored_turn_ids(old: list[_Row], new: list[_Row]) -> dict[str, str]:
    """A turn whose id was made up is the stored one that begins at the same time."""
    stored, read = _beginnings(old), _beginnings(new)
    made_up = {row.turn for row in old if _MADE_UP_KEY.fullmatch(row.id)} - read.keys()
    free = {at: turn for turn, at in reversed(stored.items()) if turn in made_up}
    return {turn: free.pop(at) for turn, at in read.items() if turn not in stored and at in free}


def _removed_by_user(db: Database, old: list[_Row], new: list[_Row], reading: Reading) -> set[str]:
    """The turns that were imported before, and of which nothing is left."""
    if len(old) == events.last_sequence(db):  # no number is missing, so no event was removed
        return set()
    left = (row for row in old if row.type != events.USAGE)  # usage outlives a rewind
    traces = {trace for row in left for trace in (row.key, row.at)}
    present = {row.turn for row in new if row.key in traces or row.at in traces}
    earlier = (turn for turn, at in _beginnings(new).items() if at in reading.read_before)
    return {turn for turn in earlier if turn not in present}


def _interleave(old: list[_Row], new: list[_Row], reading: Reading) -> tuple[list[_Row], list[int]]:
    """The new events, with each stored one that stays after the record that it followed.

    Also gives, for each stored event, how many of these lie at or before its place.
    """
    by_key = {row.key: end for end, row in enumerate(new, 1)}
    by_time: dict[int, int] = {}
    for end, row in enumerate(new, 1):
        if by_time.get(row.at, end - 1) == end - 1:  # the first run of events with that time
            by_time[row.at] = end
    records = {row.digest for row in new if row.type == events.SOURCE_RECORD}
    wanted: list[_Row] = []
    places, taken = [], 0
    is_past_start = False  # a source that has lost its beginning has undone nothing
    for row in old:
        is_made_up = bool(_MADE_UP_KEY.fullmatch(row.id))
        is_read = row.at in reading.times or row.digest in records
        if row.key in reading.keys or (is_made_up and is_read):
            end = max(taken, by_key.get(row.key) or by_time.get(row.at, 0))
            wanted += new[taken:end]
            taken, is_past_start = end, True
        else:
            is_dropped = is_past_start and reading.is_same_source and _is_imported(row, reading)
            wanted.append(row._replace(abandoned=row.abandoned or is_dropped))
        places.append(len(wanted))
    return wanted + new[taken:], places


def _is_imported(row: _Row, reading: Reading) -> bool:
    """Agents give times in whole milliseconds, and a host's events get them in microseconds."""
    return bool(row.key) and row.at in reading.read_before and row.at % 1000 == 0


def _write_events(
    db: Database, new: Database, old: list[_Row], wanted: list[_Row], places: list[int]
) -> None:
    pairs = zip(old, wanted, strict=False)
    same = sum(1 for _ in itertools.takewhile(lambda pair: _is_same(db, new, *pair), pairs))
    staying = {row.sequence for row in wanted[same:] if not row.is_new}
    for row in old[same:]:
        if row.sequence not in staying:
            db.run("DELETE FROM events WHERE sequence = ?", row.sequence)
    first = events.last_sequence(db) + 1
    numbers = [row.sequence for row in old[:same]] + list(range(first, first + len(wanted) - same))
    for place, (row, number) in enumerate(zip(wanted, numbers, strict=True)):
        if place >= same and row.is_new:
            payload = events.read(new, row.sequence).payload
            event = NewEvent(type=row.type, payload=payload, turn_id=row.turn, id=row.id)
            appending.insert(db, number, event, row.at)
        elif place >= same:
            db.run("UPDATE events SET sequence = ? WHERE sequence = ?", number, row.sequence)
        events.set_abandoned(db, number, number, row.abandoned)
    events.reserve_through(db, max(numbers, default=0))
    placed = list(zip(wanted, numbers, strict=True))
    spoken = (number for row, number in placed if row.is_new and row.type in events.CONVERSATION)
    events.set_imported_through(db, max(events.imported_through(db), *spoken, 0))
    moved = [numbers[count - 1] if count else 0 for count in places]
    _renumber_marks(db, new, [row.sequence for row in old], moved, placed, same)


def _is_same(db: Database, new: Database, stored: _Row, row: _Row) -> bool:
    if not row.is_new:
        return row.sequence == stored.sequence
    if (stored.id, stored.type, stored.at, stored.turn) != (row.id, row.type, row.at, row.turn):
        return False
    if row.type == events.COMPACTION:  # its cutoff is set afterwards
        summaries = (events.read(file, one.sequence) for file, one in ((db, stored), (new, row)))
        return len({str(events.field(event, "summary")) for event in summaries}) == 1
    return stored.digest == row.digest


def _renumber_marks(
    db: Database,
    new: Database,
    stored: list[int],
    moved: list[int],
    placed: list[tuple[_Row, int]],
    same: int,
) -> None:
    """Make whatever names an event by its number name the same moment as before.

    `stored` has the old numbers, `moved` what each has become, and the first `same` are unchanged.
    """
    read = [(row.sequence, number) for row, number in placed if row.is_new]

    def of_stored(mark: int) -> int:
        count = bisect.bisect_right(stored, mark)
        return mark if count <= same else moved[count - 1]

    def of_read(mark: int) -> int:
        place = bisect.bisect_right(read, (mark, events.END))
        return read[place - 1][1] if place else 0

    for row, number in placed:
        if row.type == events.COMPACTION:
            event = events.read(new, row.sequence) if row.is_new else events.read(db, number)
            if cutoff := events.cutoff_of(event):
                cutoff = of_read(cutoff) if row.is_new else of_stored(cutoff)
                events.set_payload(db, number, {**event.payload, events.CUTOFF: cutoff})
    for table, key, column in (
        ("turns", "position", "began_after"),
        ("turns", "position", "ended_after"),
        ("children", "id", "began_after"),
    ):
        query = f"SELECT {key}, {column} FROM {table} WHERE {column} <= ?"
        for name, mark in db.rows(query, max(stored, default=0)):
            db.run(f"UPDATE {table} SET {column} = ? WHERE {key} = ?", of_stored(mark), name)


def _order_turns(
    db: Database, wanted: list[_Row], in_use: set[str], starts: dict[int, int]
) -> None:
    """Put the turns in the order of their events. One that has lost all it had is deleted."""
    stored, spoken = turns.ids(db), _beginnings(wanted)
    silent = [
        (turn, starts.get(position, events.END))
        for position, turn in stored.items()
        if turn in in_use and turn not in spoken
    ]
    order = [turn for turn, _ in heapq.merge(spoken.items(), silent, key=lambda pair: pair[1])]
    for turn in set(stored.values()).difference(order):
        db.run("DELETE FROM turns WHERE id = ?", turn)
    turns.reorder(db, order)
    db.run(
        "UPDATE turns SET began_after = first - 1"
        " FROM (SELECT turn, min(sequence) AS first FROM events GROUP BY turn)"
        " WHERE turn = position"
    )


def _calls_taken_back(db: Database, old: list[_Row], wanted: list[_Row]) -> set[str]:
    """Those that the source has just dropped, as opencode does when it reverts their edits."""
    live = {row.sequence for row in old if row.type == events.TOOL_CALL and not row.abandoned}
    dropped = (row for row in wanted if row.abandoned and not row.is_new and row.sequence in live)
    return {str(events.field(events.read(db, row.sequence), "id")) for row in dropped}


def _merge_edits(
    db: Database, new: Database, names: dict[str, str], removed: set[str], taken_back: set[str]
) -> None:
    """The new reading's edits replace those of the same calls."""
    replaced = {edit.tool_call_id for edit in file_edits.list_matching(new)}
    file_edits.drop_calls(db, replaced | taken_back)
    for item in dump.edits(new):
        if (turn := item.edit.turn_id) not in removed:
            edit = attrs.evolve(item.edit, turn_id=names.get(turn, turn))
            file_edits.store(db, edit, item.stored_at, item.endings)
