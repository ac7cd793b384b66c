"""Rewriting the sequence of turns: deleting some, renaming them, and cutting a fork's copy."""

import json
import uuid
from collections.abc import Iterable, Mapping

from agent_sidecar_protocol import ErrorKind, SidecarError
from agent_sidecar_protocol.framing import to_json

from . import contents, local_turns, turn_events, turns
from .database import Database

# VS Code keeps this key for as long as some turn has a workspace transition.
HAS_TRANSITIONS = "agentHost.hasWorkspaceTransitions"


def delete_turn(db: Database, turn_id: str) -> None:
    db.run("DELETE FROM turns WHERE id = ?", turn_id)
    _tidy(db)


def delete_events(db: Database, sequences: Iterable[int]) -> None:
    touched = set()
    for sequence in set(sequences):
        if not (found := db.rows("DELETE FROM events WHERE sequence = ? RETURNING turn", sequence)):
            raise SidecarError(ErrorKind.CONFLICT, f"there is no event #{sequence}")
        touched.add(found[0][0])
    is_empty = " AND ".join(
        f"NOT EXISTS (SELECT 1 FROM {table} WHERE turn = ?1)"
        for table in ("events", "checkpoints", "file_edits", "turn_data")
    )
    for position in touched:
        db.run(f"DELETE FROM turns WHERE position = ?1 AND {is_empty}", position)
    _tidy(db)


def truncate(db: Database, turn_id: str, *, keep_it: bool) -> None:
    if (position := turns.find(db, turn_id)) is not None:
        delete_after(db, position if keep_it else position - 1)


def delete_after(db: Database, position: int) -> None:
    """Positions count from 1, so 0 deletes every turn."""
    turn_events.truncate_at_turns_after(db, position)
    db.run("DELETE FROM turns WHERE position > ?", position)
    _tidy(db)


def take_back(db: Database, first: int) -> None:
    """Delete the turns from this position on, with their local turns and all of their events."""
    local_turns.delete_with_turns_after(db, first - 1)
    turn_events.drop_turnless_from(db, turn_events.first_from_turn(db, first))
    delete_after(db, first - 1)


def remap(db: Database, mapping: Mapping[str, str]) -> None:
    """Rename the turns and local turns that `mapping` names, and delete the others."""
    if not mapping:
        return
    for table in ("turns", "local_turns"):
        for turn_id in set(db.column(f"SELECT id FROM {table}")) - mapping.keys():
            db.run(f"DELETE FROM {table} WHERE id = ?", turn_id)
    _rename(db, mapping)
    _tidy(db)


def cut_for_fork(db: Database, through: str | None, wanted: Mapping[str, str]) -> dict[str, str]:
    """Turn a copy into a fork. Returns the new id of every turn that has one."""
    if through is not None:
        if (position := turns.find_loosely(db, through)) is None:
            raise SidecarError(ErrorKind.TURN_NOT_FOUND, "throughTurnId names no turn or event")
        turn_events.cut_at_turns_after(db, position)
        take_back(db, position + 1)
    kept = db.column("SELECT id FROM turns ORDER BY position")
    mapping = {old: wanted[old] if old in wanted else str(uuid.uuid4()) for old in kept}
    for local in local_turns.list_all(db):
        if local.turn_id in wanted:
            mapping[local.turn_id] = wanted[local.turn_id]
        if local.turn_id in mapping:
            payload = _with_id(local.payload, mapping[local.turn_id])
            db.run("UPDATE local_turns SET payload = ? WHERE id = ?", payload, local.turn_id)
    _rename(db, mapping)
    return mapping


def _rename(db: Database, mapping: Mapping[str, str]) -> None:
    """Apply all pairs at once, so that swaps and chains hold."""
    for table in ("turns", "local_turns"):
        rows = db.rows(f"SELECT position, id FROM {table}")
        positions = {mapping.get(old, old): position for position, old in rows}
        if len(positions) < len(rows):
            raise SidecarError(ErrorKind.CONFLICT, "the mapping gives two turns the same id")
        db.run(f"UPDATE {table} SET id = NULL")
        for new, position in positions.items():
            db.run(f"UPDATE {table} SET id = ? WHERE position = ?", new, position)
    for position, anchor in db.rows("SELECT position, anchor FROM local_turns"):
        if anchor in mapping:
            db.run(
                "UPDATE local_turns SET anchor = ? WHERE position = ?", mapping[anchor], position
            )


def _with_id(payload: str, turn_id: str) -> str:
    """A payload is the host's own string; only a JSON object with an `id` is rewritten."""
    try:
        value = json.loads(payload)
        if isinstance(value, dict) and "id" in value:
            return to_json({**value, "id": turn_id})
    except (ValueError, RecursionError):
        pass
    return payload


def _tidy(db: Database) -> None:
    contents.sweep(db)
    db.run(
        "DELETE FROM metadata WHERE key = ?"
        " AND NOT EXISTS (SELECT 1 FROM turn_data WHERE key = 'transition')",
        HAS_TRANSITIONS,
    )
    db.script("PRAGMA incremental_vacuum")
