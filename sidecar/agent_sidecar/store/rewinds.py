"""The rewinds of a session in order, so that one can step back and forward through them."""

import json

import attrs

from . import captures, side_data
from .database import Database

_KEY = "agentSidecar.rewinds"


@attrs.define
class Step:
    undo_id: str
    turns: list[str]
    """Those whose files it took back, and whose conversation it left."""
    undone_by: str | None = None
    is_freed: bool = False
    """Whether its saved state has gone, so that it can no longer be undone."""


def list_all(db: Database) -> list[Step]:
    try:
        return [Step(*step) for step in json.loads(side_data.metadata(db, _KEY) or "[]")]
    except (TypeError, ValueError):
        return []


def taken_back(db: Database) -> set[str]:
    """The turns whose files stand rewound, also under the ids of their former stand-ins."""
    named = {turn for step in list_all(db) if not step.undone_by for turn in step.turns}
    return named | {turn for turn, mark in captures.marks(db).items() if mark.key in named}


def add(db: Database, undo_id: str, turns: list[str]) -> None:
    _write(db, [*list_all(db), Step(undo_id, turns)])


def note_undo(db: Database, undone: str, undo_id: str) -> None:
    """To undo an undo is to rewind again."""
    steps = list_all(db)
    for step in steps:
        if step.undo_id == undone:
            step.undone_by = undo_id
        elif step.undone_by == undone:
            step.undo_id, step.undone_by = undo_id, None
    _write(db, steps)


def note_freed(db: Database, undo_id: str) -> None:
    steps = list_all(db)
    if any(step.undo_id == undo_id for step in steps):
        _write(
            db,
            [attrs.evolve(one, is_freed=True) if one.undo_id == undo_id else one for one in steps],
        )


def forget(db: Database) -> None:
    side_data.delete_metadata(db, _KEY)


def _write(db: Database, steps: list[Step]) -> None:
    side_data.set_metadata(db, _KEY, json.dumps([attrs.astuple(step) for step in steps]))
