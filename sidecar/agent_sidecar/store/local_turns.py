"""Local turns, which live apart from the turns that they are anchored to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

import attrs

import agent_sidecar_protocol as wire

from .database import Database


def insert(db: Database, record: wire.LocalTurn) -> None:
    db.run(
        "REPLACE INTO local_turns (id, chat_uri, anchor, seq, payload) VALUES (?, ?, ?, ?, ?)",
        *attrs.astuple(record),
    )


def list_all(db: Database) -> list[wire.LocalTurn]:
    rows = db.rows(
        "SELECT id, chat_uri, anchor, seq, payload FROM local_turns ORDER BY seq, position"
    )
    return [
        wire.LocalTurn(turn_id=turn, chat_uri=chat, anchor_turn_id=anchor, seq=seq, payload=payload)
        for turn, chat, anchor, seq, payload in rows
    ]


def delete(db: Database, turn_ids: Iterable[str]) -> None:
    for turn_id in turn_ids:
        db.run("DELETE FROM local_turns WHERE id = ?", turn_id)


def delete_with_turns_after(db: Database, position: int) -> None:
    """Delete the local turns that hang, directly or through each other, on the later turns."""
    kept = set(db.column("SELECT id FROM turns WHERE position <= ?", position))
    followers = defaultdict(list)
    for turn_id, anchor in db.rows("SELECT id, anchor FROM local_turns"):
        followers[anchor].append(turn_id)
    doomed = db.column("SELECT id FROM turns WHERE position > ?", position)
    for turn_id in doomed:  # grows as followers are found
        if turn_id not in kept:
            doomed += followers.pop(turn_id, ())
    delete(db, doomed)
