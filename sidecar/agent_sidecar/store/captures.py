"""What hooks have told of a session that an agent runs, in its metadata and its turns' data."""

import json
from typing import Literal, TypeVar

import attrs

from . import side_data, turns
from .database import Database

KEY = "agentSidecar.capture"

End = Literal["stopped", "left"]
"""A hook said that the turn is over, or the agent went on to another prompt or exited."""


@attrs.define(kw_only=True)
class Capture:
    session: str
    tool: str
    workspace: str
    transcript: str | None = None
    put_back: list[str] = attrs.Factory(list)
    """The files that were rewound, of which the model has not been told."""
    brought_back: list[str] = attrs.Factory(list)
    """Those that an undo has changed since it was told."""


@attrs.define(kw_only=True)
class Mark:
    """One prompt, as its hook saw it."""

    key: str
    """The id of its stand-in: the turn that is made for it until the transcript has its own."""
    at: int
    prompt: str = ""
    agents_id: str | None = None
    """The agent's own name for the turn."""
    process: list[float] | None = None
    """The id and start time of the process that runs it."""
    by_proxy: bool = False
    end: End | None = None
    missed: str | None = None
    """Why it has no start checkpoint."""
    queued: str | None = None
    """The latest prompt that was typed while it was at work."""
    queued_in: str | None = None
    """The agent's id for the turn in which its prompt was queued. It may never be delivered."""
    awaits_subagents: bool = False
    """Whether any were at work when their transcripts were last read."""

    def is_on_stand_in(self, turn_id: str) -> bool:
        """Given the turn that holds the mark."""
        return turn_id == self.key


def read(db: Database) -> Capture | None:
    stored = side_data.metadata(db, KEY)
    return parse(stored, db.string("SELECT id FROM session")) if stored else None


def parse(stored: str | None, session: str | None) -> Capture | None:
    """None also in a copy of the session that goes by another id."""
    try:
        found = _load(Capture, stored or "")
    except (AttributeError, TypeError, ValueError):
        return None
    return found if found.session == session else None


def write(db: Database, capture: Capture) -> None:
    side_data.set_metadata(db, KEY, json.dumps(attrs.asdict(capture)))


def marks(db: Database, last: int = -1) -> dict[str, Mark]:
    """By their turns' ids, in order: all, or the `last` so many."""
    query = (
        "SELECT id, value FROM turn_data JOIN turns ON position = turn WHERE key = ?"
        " ORDER BY position DESC LIMIT ?"
    )
    rows = reversed(db.rows(query, KEY, last))
    return {turn: _load(Mark, value) for turn, value in rows}


def mark_of(db: Database, turn_id: str) -> Mark | None:
    query = "SELECT value FROM turn_data JOIN turns ON position = turn WHERE id = ? AND key = ?"
    stored = db.string(query, turn_id, KEY)
    return None if stored is None else _load(Mark, stored)


def last_mark(db: Database) -> tuple[str, Mark] | None:
    return next(iter(marks(db, 1).items()), None)


def set_mark(db: Database, turn_id: str, mark: Mark) -> None:
    turns.set_data(db, turn_id, KEY, json.dumps(attrs.asdict(mark)))


def turn_of(db: Database, key: str) -> str | None:
    """The id of a stand-in, or of the turn that has taken its place."""
    query = (
        "SELECT id FROM turn_data JOIN turns ON position = turn"
        " WHERE key = ? AND iif(json_valid(value), value ->> 'key', NULL) = ?"
    )
    return db.string(query, KEY, key)


_Stored = TypeVar("_Stored", Capture, Mark)


def _load(cls: type[_Stored], stored: str) -> _Stored:
    """A newer release that shares the data directory may have added fields."""
    known = attrs.fields_dict(cls)
    return cls(**{name: value for name, value in json.loads(stored).items() if name in known})
