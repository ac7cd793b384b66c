"""The session's checkpoints. A row outlives its turn, so that its ref can be found and removed."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import NamedTuple

import attrs

import agent_sidecar_protocol as wire

from ..support import clock
from . import turns
from .database import Database

EXTRA = "-extra"
"""What the ref of a checkpoint's extra commit adds to the name of its own."""


class Ref(NamedTuple):
    repository: str
    name: str
    commit: str


@attrs.frozen(kw_only=True)
class Stored:
    number: int
    """The N of its ref."""
    turn: int | None = None
    """A turn's position. None before the ref is made, and once it is replaced or its turn gone."""
    at: wire.TurnEdge
    workspace: str
    repository: str
    """The git folder with its objects and ref: absolute, or relative to the data directory."""
    prefix: str
    """Where the workspace is in the commit's tree: empty, or ending in a slash."""
    ref: str
    commit: str
    created_at: int = attrs.Factory(clock.now)
    is_private: bool = False
    """Whether it was asked to be in the private store. Its extra files are then ignored ones."""
    extra_commit: str | None = None
    """A commit of the files that are kept out of `commit`: ignored ones, or ones not for all to
    read. It has a ref of its own, in `extra_repository`."""
    extra_repository: str | None = None
    left_out: list[wire.LeftOut]

    @property
    def refs(self) -> list[Ref]:
        found = [Ref(self.repository, self.ref, self.commit)]
        if self.extra_commit and self.extra_repository:
            found.append(Ref(self.extra_repository, self.ref + EXTRA, self.extra_commit))
        return found

    @property
    def object_format(self) -> str:
        return "sha256" if len(self.commit) == 64 else "sha1"


_FIELDS = [field.name for field in attrs.fields(Stored)]
_COLUMNS = ", ".join(f'"{name}"' for name in _FIELDS)


def last_number(db: Database) -> int:
    number: int = db.value("SELECT coalesce(max(number), 0) FROM checkpoints")
    return number


def put(db: Database, checkpoint: Stored) -> None:
    """One with a turn takes the place of that turn's earlier one in the same workspace."""
    db.run(
        "UPDATE checkpoints SET turn = NULL WHERE turn = ? AND at = ? AND workspace = ?",
        checkpoint.turn,
        checkpoint.at,
        checkpoint.workspace,
    )
    db.run(
        f"REPLACE INTO checkpoints ({_COLUMNS}) VALUES ({', '.join('?' * len(_FIELDS))})",
        *attrs.astuple(checkpoint, recurse=False)[:-1],
        json.dumps([attrs.asdict(one) for one in checkpoint.left_out]),
    )


def has_like(db: Database, checkpoint: Stored) -> bool:
    query = "SELECT 1 FROM checkpoints WHERE turn = ? AND at = ? AND workspace = ?"
    return bool(db.value(query, checkpoint.turn, checkpoint.at, checkpoint.workspace))


def list_all(db: Database) -> list[Stored]:
    """Those without a turn first, then in turn order with a start before its end."""
    rows = db.rows(f"SELECT {_COLUMNS} FROM checkpoints ORDER BY turn, at DESC, number")
    return [
        Stored(
            **dict(zip(_FIELDS[:-1], row, strict=False)),
            left_out=[wire.LeftOut(**one) for one in json.loads(row[-1])],
        )
        for row in rows
    ]


def of_turns(db: Database) -> list[Stored]:
    return [checkpoint for checkpoint in list_all(db) if checkpoint.turn is not None]


def rename_refs_on_turns(db: Database, renamed: Mapping[str, str]) -> None:
    for turn in turns.list_all(db):
        if turn.checkpoint_ref and turn.checkpoint_ref in renamed:
            turns.set_checkpoint_ref(db, turn.turn_id, renamed[turn.checkpoint_ref])


def delete_all(db: Database) -> None:
    db.run("DELETE FROM checkpoints")


def forget_with_refs_on_turns(db: Database) -> None:
    delete_all(db)
    db.run("UPDATE turns SET checkpoint_ref = NULL")


def forget(db: Database, rows: list[Stored]) -> None:
    for row in rows:
        db.run("DELETE FROM checkpoints WHERE number = ?", row.number)
        db.run("UPDATE turns SET checkpoint_ref = NULL WHERE checkpoint_ref = ?", row.ref)


def has_start(db: Database, turn_id: str) -> bool:
    query = "SELECT 1 FROM checkpoints WHERE turn = ? AND at = 'start'"
    return bool(db.value(query, turns.find(db, turn_id)))
