"""Whether a session's last turn can be rewound."""

from typing import NamedTuple

from ..rewind import agent_turns
from ..sessions.storage import Storage
from ..store import checkpoints, file_edits, rewinds, turns
from . import reading


class LastTurn(NamedTuple):
    number: int
    """It counts from 1, and is 0 for a session without turns."""
    can_rewind: bool
    remark: str | None = None
    """Why it cannot be, or what a rewind would ask first."""


def last_turn(storage: Storage, session: str) -> LastTurn:
    reading.try_to_catch_up(storage, session)
    with storage.data_dir.reading(session) as (db, _):
        if not (ids := turns.ids(db)):
            return LastTurn(0, False, "it has no turns")
        number, position = len(ids), max(ids)
        if cause := agent_turns.missed(db).get(position):
            return LastTurn(number, False, f"it went without a checkpoint: {cause}")
        if agent_turns.is_at_work(db):
            return LastTurn(number, False, "it is still at work")
        if ids[position] in rewinds.taken_back(db):
            return LastTurn(number, False, "it has been taken back")
        edges = {row.at for row in checkpoints.of_turns(db) if row.turn == position}
        if edges == {"start"}:
            return LastTurn(number, True, "it was cut short, so later changes may be your own")
        if edges:
            return LastTurn(number, True)
        if any(record.turn == position for record in file_edits.records(db)):
            return LastTurn(number, True, "it has no checkpoint, so only its edit tools' changes")
        return LastTurn(number, False, "it has no checkpoint")
