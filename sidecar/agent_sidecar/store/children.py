"""A parent's record of its children: which turn started each, and whether it was rewound."""

from collections.abc import Iterable
from typing import NamedTuple

from .database import Database
from .events import END
from .side_data import OWN_PREFIX

_LEFT_BEHIND = f"{OWN_PREFIX}subagentsLeftBehind"


class Child(NamedTuple):
    id: str
    turn: int | None = None
    """The position of the parent's last turn when the child was made, if that is known."""
    began_after: int | None = None
    """The number of the parent's last event at that moment."""
    rewound_through: int | None = None
    """The child's events up to this number belong to work that the parent has taken back."""


def ids(db: Database) -> list[str]:
    return db.column("SELECT id FROM children")


def list_all(db: Database) -> list[Child]:
    return [Child(*row) for row in db.rows(f"SELECT {', '.join(Child._fields)} FROM children")]


def add(db: Database, child: str) -> None:
    """Record a child that was started at some unknown point, as by an import."""
    db.run("INSERT INTO children (id) VALUES (?) ON CONFLICT DO NOTHING", child)


def add_started_now(db: Database, child: str) -> None:
    db.run(
        "REPLACE INTO children (id, turn, began_after)"
        " SELECT ?, (SELECT max(position) FROM turns), last_sequence FROM session",
        child,
    )


def put(db: Database, child: Child) -> None:
    db.run(f"REPLACE INTO children ({', '.join(Child._fields)}) VALUES (?, ?, ?, ?)", *child)


def mark_rewound(db: Database, child: str, through: int = END) -> None:
    add(db, child)
    query = (
        "UPDATE children SET rewound_through = max(coalesce(rewound_through, 0), ?) WHERE id = ?"
    )
    db.run(query, through, child)


def rewound(db: Database) -> dict[str, int]:
    """`rewound_through` of each child that has one."""
    query = "SELECT id, rewound_through FROM children WHERE rewound_through IS NOT NULL"
    return dict(db.rows(query))


def forget_all(db: Database) -> None:
    db.run("DELETE FROM children")


def mark_left_behind(db: Database, positions: Iterable[int]) -> None:
    """In a fork, mark the turns in which subagents worked. Their records stay with the parent."""
    query = "REPLACE INTO turn_data SELECT position, ?, 'true' FROM turns WHERE position = ?"
    for position in positions:
        db.run(query, _LEFT_BEHIND, position)


def turns_left_behind(db: Database) -> set[int]:
    return set(db.column("SELECT turn FROM turn_data WHERE key = ?", _LEFT_BEHIND))
