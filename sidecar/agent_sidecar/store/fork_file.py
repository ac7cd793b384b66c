"""The file that a fork starts from: some of its parent's rows, a clone, or a whole copy.

Whichever it is, `turn_rewriting.cut_for_fork` then cuts it, and gives the same result.
"""

import bisect
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ..support import cloning
from . import contents, events, migrations, session_file, unused_space
from .database import Database

# Below this, the pages that every fork rewrites are much of the file, and a copy is quicker.
_MIN_CLONE_BYTES = 1_000_000
# A fork that keeps less of its parent's bytes takes only its own rows.
_MIN_SHARE_FOR_WHOLE = 1 / 3
_INCREMENTAL_VACUUM = 2

# As `turns.find_loosely`, with 0 for a turn that is not there.
_POSITION = """SELECT coalesce(
    (SELECT position FROM {parent}.turns WHERE id = ?1),
    (SELECT min(position) FROM {parent}.turns WHERE event_id = ?1),
    0
)"""
# :turn is the position of the last turn that is kept, and :event the first event that is not.
_KEPT_CONTENTS = """
    SELECT before FROM {parent}.file_edits WHERE turn <= :turn
    UNION SELECT after FROM {parent}.file_edits WHERE turn <= :turn
    UNION SELECT content FROM {parent}.event_strings WHERE event < :event
"""
# The numbers are about what a row takes beside its data, with its entries in the indexes.
_KEPT_BYTES = f"""
    SELECT (SELECT total(length(payload) + 80) FROM events WHERE sequence < :event)
         + (SELECT total(length(data) + 100) FROM contents WHERE id IN ({_KEPT_CONTENTS}))
         + (SELECT total(octet_length(value)) FROM turn_data WHERE turn <= :turn)
         + (SELECT total(length(patch)) + count(*) * 200 FROM file_edits WHERE turn <= :turn)
""".format(parent="main")
# The rows that the cut keeps or consults. A table that is not named here is copied whole.
_NEEDED = {
    "events": "sequence < :event",
    "event_strings": "event < :event",
    "file_edits": "turn <= :turn",
    "checkpoints": "turn <= :turn",
    "turn_data": "rowid IN (SELECT rowid FROM parent.turn_data WHERE turn <= :turn)",
    # Later turns take their local turns with them, and the events since the first one began.
    "turns": """position IN (
        SELECT position FROM parent.turns WHERE position <= :turn
        UNION SELECT position FROM parent.turns WHERE id IN (
            SELECT id FROM parent.local_turns UNION SELECT anchor FROM parent.local_turns
        )
        UNION SELECT position FROM (
            SELECT position, min(began_after) FROM parent.turns WHERE position > :turn
        )
    )""",
    "contents": f"""id IN (
        WITH RECURSIVE needed (id) AS (
            {_KEPT_CONTENTS} UNION SELECT base FROM parent.contents JOIN needed USING (id)
        )
        SELECT id FROM needed
    )""".format(parent="parent"),
    "released_contents": "false",
}
_AFTER_ROWS = """
    UPDATE main.children SET turn = NULL WHERE turn NOT IN (SELECT position FROM main.turns);
    -- A content that came only as another's base goes with the next sweep.
    INSERT INTO main.released_contents SELECT DISTINCT base FROM main.contents WHERE base NOT NULL;
"""


class Draft(NamedTuple):
    db: Database
    parent_events: int
    """How many events the parent had at the moment of the copy."""


@contextmanager
def draft(path: Path, parent: Database, through: str | None) -> Iterator[Draft]:
    """As `session_file.draft`, but what comes after the turn `through` may be missing already."""
    if through is not None and _keeps_little(parent, through):
        with session_file.compacted_draft(path, parent.value("PRAGMA page_size")) as db:
            parent_events = _copy_needed_rows(db, parent, through)
            with db.transaction(write=True):
                yield Draft(db, parent_events)
    elif _clone(parent, clone := path.with_name(f"{path.name}.clone")):
        with session_file.draft_in_place(clone) as db:
            yield Draft(db, events.count(db))
            db.script("PRAGMA incremental_vacuum")
        unused_space.zero(clone)
        # XFS reserves 128 kB around each write to a clone. A second clone leaves that behind.
        cloning.clone_or_copy(clone, path)
        clone.unlink()
    else:
        with session_file.draft(path, parent) as db:
            yield Draft(db, events.count(db))


def renumber_events(db: Database) -> None:
    """Drop usage, close every gap, and make each compaction cover the same events as before."""
    db.run("DELETE FROM events WHERE type = ?", events.USAGE)
    old = db.column("SELECT sequence FROM events ORDER BY sequence")
    for compaction in events.every(db, events.COMPACTION):
        cutoff = events.cutoff_of(compaction)
        if cutoff and (new := bisect.bisect_right(old, cutoff)) != cutoff:
            events.set_payload(db, compaction.sequence, {**compaction.payload, events.CUTOFF: new})
    for new, sequence in enumerate(old, 1):
        if new != sequence:
            db.run("UPDATE events SET sequence = ? WHERE sequence = ?", new, sequence)
    for position, *marks in db.rows("SELECT position, began_after, ended_after FROM turns"):
        began, ended = (mark and bisect.bisect_right(old, mark) for mark in marks)
        query = "UPDATE turns SET began_after = ?, ended_after = ? WHERE position = ?"
        db.run(query, began, ended, position)
    db.run("UPDATE session SET last_sequence = ?1, inherited_through = ?1", len(old))
    events.set_imported_through(db, 0)
    contents.sweep(db)


def _keeps_little(parent: Database, through: str) -> bool:
    with parent.transaction(write=False):
        kept: float = parent.connection.execute(_KEPT_BYTES, _cut(parent, "main", through)).get
        return kept < _size(parent) * _MIN_SHARE_FOR_WHOLE


def _size(db: Database) -> int:
    size: int = db.value("PRAGMA page_count") * db.value("PRAGMA page_size")
    return size


def _cut(db: Database, schema: str, through: str) -> dict[str, int]:
    """The last turn that is kept, and the first event that is not. It reads no further."""
    position = db.value(_POSITION.format(parent=schema), through)
    query = f"SELECT sequence FROM {schema}.events WHERE +turn > ? ORDER BY sequence LIMIT 1"
    return {"turn": position, "event": db.value(query, position) or events.END}


def _copy_needed_rows(db: Database, parent: Database, through: str) -> int:
    """Returns how many events the parent has."""
    db.run("ATTACH ? AS parent", parent.connection.filename)
    db.script("PRAGMA foreign_keys = OFF")
    with db.transaction(write=False):  # one for writing would lock the parent too
        migrations.refuse_unknown(db.value("PRAGMA parent.user_version"))
        cut = _cut(db, "parent", through)
        for table in db.column("SELECT name FROM main.sqlite_schema WHERE type = 'table'"):
            rows = f"SELECT * FROM parent.{table} WHERE {_NEEDED.get(table, 'true')}"
            db.connection.execute(f"INSERT INTO main.{table} {rows}", cut)
        db.script(_AFTER_ROWS)
        count: int = db.value("SELECT count(*) FROM parent.events")
    db.script("DETACH parent; PRAGMA foreign_keys = ON")
    return count


def _clone(parent: Database, path: Path) -> bool:
    """Says whether it worked. Other processes go on writing to the parent's log meanwhile."""
    if _size(parent) < _MIN_CLONE_BYTES:
        return False
    can_drop_free_pages = parent.value("PRAGMA auto_vacuum") == _INCREMENTAL_VACUUM
    if not can_drop_free_pages or not cloning.works_in(path.parent):
        return False
    source = Path(parent.connection.filename)
    # SQLite moves nothing into the file that is newer than a reader's snapshot. So once the whole
    # log is in the file, the file is this snapshot, and stays so until the transaction ends.
    with session_file.connect(source) as other, parent.transaction(write=False):
        is_busy, logged, moved = other.rows("PRAGMA wal_checkpoint(PASSIVE)")[0]
        return not is_busy and logged == moved and cloning.clone_locked(source, path)
