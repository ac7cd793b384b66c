"""Bringing back the conversation of a saved state, from that state, later ones and the session."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import apsw
import attrs

from agent_sidecar_protocol import ErrorKind, SidecarError

from . import (
    appending,
    bookmarks,
    children,
    contents,
    conversation_rows,
    events,
    session_file,
    side_data,
    summary,
    turns,
    undo_file,
)
from .conversation_rows import KEYS, Keys
from .database import Database
from .turn_rewriting import HAS_TRANSITIONS

# Checkpoints outlive their turns. An undo only gives each its turn back.
_RESTORED = [table for table in KEYS if table != "checkpoints"]


@attrs.define
class Difference:
    """How the conversation of a saved state differs from the session's."""

    going: Keys = attrs.Factory(conversation_rows.no_keys)
    """What the session has that was otherwise then, or was not there."""
    coming: dict[Path, Keys] = attrs.Factory(dict)
    """What was there instead, by the state that holds it."""
    turn_ids: set[str] = attrs.Factory(set)
    """Of all the turns that there were."""
    checkpoint_turns: dict[str, int] = attrs.Factory(dict)
    """By commit, the position of the turn that each checkpoint belonged to."""


def compare(db: Database, states: list[Path]) -> Difference:
    """`states` begins with the one to bring back, and goes on with every later one in order.

    For each key, the first state that answers for it decides. The session has what none does.
    """
    found, decided = Difference(), conversation_rows.no_keys()
    last = dict.fromkeys(KEYS, events.END)  # no row of that moment had a higher key
    totals: dict[str, int] = {}
    growth = dict.fromkeys(KEYS, 0)
    for path, saved in _chain(db, states):
        own_last = undo_file.last_keys(saved)
        totals = totals or undo_file.totals(saved)
        coming = found.coming[path] = conversation_rows.no_keys()
        for table in KEYS:
            own = (undo_file.own_keys if own_last else conversation_rows.keys)(saved, table)
            own = {key for key in own - decided[table] if key <= last[table]}
            decided[table] |= own
            last[table] = min(last[table], own_last.get(table, 0))
            _note_turns(found, saved, table, own)
            if table in _RESTORED:
                coming[table] = {
                    key for key in own if not conversation_rows.are_same(saved, db, table, key)
                }
                found.going[table] |= coming[table]
                growth[table] += _count(saved, table, coming[table])
    for table in KEYS:
        newer = conversation_rows.keys(db, table, above=last[table]) - decided[table]
        if table in ("turns", "checkpoints"):
            staying = conversation_rows.keys(db, table) - decided[table] - newer
            _note_turns(found, db, table, staying)
        if table in _RESTORED:
            found.going[table] |= newer
            growth[table] -= _count(db, table, found.going[table])
            if totals and conversation_rows.count(db, table) + growth[table] != totals[table]:
                raise _cannot_be_undone()
    return found


def _chain(db: Database, states: list[Path]) -> Iterator[tuple[Path, Database]]:
    """The states that have conversation, up to a whole one. It fails where a step is missing."""
    expected: set[str | None] = set()
    for path in states:
        with session_file.connect(path) as saved:
            came_after = undo_file.came_after(saved)
            if expected and came_after not in expected:
                raise _cannot_be_undone()
            expected = {path.stem, came_after}  # a step that was killed stays uncommitted
            if undo_file.about(saved).conversation:
                yield path, saved
                if not undo_file.last_keys(saved):
                    return
    if summary.last_undo(db) not in expected:
        raise _cannot_be_undone()


def _note_turns(found: Difference, db: Database, table: str, keys: set[int]) -> None:
    if table == "turns":
        found.turn_ids.update(turn for position, turn in turns.ids(db).items() if position in keys)
    elif table == "checkpoints":
        rows = db.rows('SELECT number, "commit", turn FROM checkpoints WHERE turn IS NOT NULL')
        found.checkpoint_turns |= {commit: turn for number, commit, turn in rows if number in keys}


def _count(db: Database, table: str, keys: set[int]) -> int:
    query = f"SELECT count(*) FROM {table} WHERE {KEYS[table]} = ?"
    return sum(db.value(query, key) for key in keys)


def restore(db: Database, saved: Database, difference: Difference) -> None:
    """Events get their old numbers back, and new ones go on from the highest ever given out."""
    tombstone = events.last(db, events.TOMBSTONE, after=events.last_sequence(saved))
    with _refusing_clashes():
        _restore_rows(db, difference)
    for number, commit, turn in db.rows('SELECT number, "commit", turn FROM checkpoints'):
        if (wanted := difference.checkpoint_turns.get(commit)) != turn:
            db.run("UPDATE checkpoints SET turn = ? WHERE number = ?", wanted, number)
    db.run("UPDATE children SET turn = NULL")
    for child in children.ids(db):  # those made since were started by turns that now go
        children.mark_rewound(db, child)
    for record in children.list_all(saved):
        children.put(db, record)
    if flag := side_data.metadata(saved, HAS_TRANSITIONS):
        side_data.set_metadata(db, HAS_TRANSITIONS, flag)
    bookmarks.forget(db)  # how far the sources were read goes with the conversation
    if bookmark := side_data.metadata(saved, bookmarks.KEY):
        side_data.set_metadata(db, bookmarks.KEY, bookmark)
    if tombstone:
        appending.add(db, tombstone.type, tombstone.payload)


def _restore_rows(db: Database, difference: Difference) -> None:
    """A turn that stays is changed in place, since deleting it would take its rows along."""
    for table in reversed(_RESTORED[1:]):
        for key in difference.going[table]:
            db.run(f"DELETE FROM {table} WHERE {KEYS[table]} = ?", key)
    for position in difference.going["turns"]:
        db.run("UPDATE turns SET id = NULL WHERE position = ?", position)
    for path, keys in difference.coming.items():
        with session_file.connect(path) as saved:
            for position in keys["turns"]:
                _put_turn(db, saved, position)
    db.run("DELETE FROM turns WHERE id IS NULL")
    for path, keys in difference.coming.items():
        with session_file.connect(path) as saved:
            conversation_rows.copy(saved, db, keys | {"turns": set()})
    contents.sweep(db)


def _put_turn(db: Database, saved: Database, position: int) -> None:
    names = ", ".join(db.column_names("turns"))
    for row in conversation_rows.rows(saved, "turns", position):
        places = ", ".join(f"?{number}" for number in range(1, len(row) + 1))
        update = f"ON CONFLICT (position) DO UPDATE SET ({names}) = ({places})"
        db.run(f"INSERT INTO turns VALUES ({places}) {update}", *row)


@contextmanager
def _refusing_clashes() -> Iterator[None]:
    try:
        yield
    except apsw.ConstraintError as error:
        raise _cannot_be_undone() from error


def _cannot_be_undone() -> SidecarError:
    return SidecarError(
        ErrorKind.CORRUPT,
        "nothing was changed, since part of that conversation is no longer kept: a later saved"
        " state was removed, or the session's file was repaired or replaced",
    )
