"""Turns and the data kept under them. Other rows point at a turn by its `position`."""

from agent_sidecar_protocol import Turn

from .database import Database

# The position of the turn with this id, or else of the earliest with this event id.
_LOOSE = """coalesce(
    (SELECT position FROM turns WHERE id = ?1),
    (SELECT min(position) FROM turns WHERE event_id = ?1)
)"""


def find(db: Database, turn_id: str) -> int | None:
    position: int | None = db.value("SELECT position FROM turns WHERE id = ?", turn_id)
    return position


def find_loosely(db: Database, turn_or_event_id: str) -> int | None:
    position: int | None = db.value(f"SELECT {_LOOSE}", turn_or_event_id)
    return position


def create(db: Database, turn_id: str) -> None:
    db.run("INSERT INTO turns (id) VALUES (?) ON CONFLICT DO NOTHING", turn_id)


def ensure(db: Database, turn_id: str) -> int:
    """The turn's position, once it has been appended if missing."""
    if (position := find(db, turn_id)) is not None:
        return position
    create(db, turn_id)
    return db.connection.last_insert_rowid()


def list_all(db: Database) -> list[Turn]:
    rows = db.rows("SELECT id, event_id, checkpoint_ref FROM turns ORDER BY position")
    return [Turn(turn_id=turn, event_id=event, checkpoint_ref=ref) for turn, event, ref in rows]


def ids(db: Database) -> dict[int, str]:
    """Each turn's id by its position, in order."""
    return dict(db.rows("SELECT position, id FROM turns ORDER BY position"))


def set_event_id(db: Database, turn_id: str, event_id: str) -> None:
    db.run(
        "INSERT INTO turns (id, event_id) VALUES (?1, ?2)"
        " ON CONFLICT DO UPDATE SET event_id = ?2 WHERE event_id IS NULL",
        turn_id,
        event_id,
    )


def event_id(db: Database, turn_id: str) -> str | None:
    return db.string(f"SELECT event_id FROM turns WHERE position = {_LOOSE}", turn_id)


def next_event_id(db: Database, turn_id: str) -> str | None:
    return db.string(
        f"SELECT event_id FROM turns WHERE position > {_LOOSE} ORDER BY position LIMIT 1", turn_id
    )


def first_event_id(db: Database) -> str | None:
    return db.string("SELECT event_id FROM turns ORDER BY position LIMIT 1")


def set_checkpoint_ref(db: Database, turn_id: str, ref: str) -> None:
    db.run(
        "INSERT INTO turns (id, checkpoint_ref) VALUES (?1, ?2)"
        " ON CONFLICT DO UPDATE SET checkpoint_ref = ?2",
        turn_id,
        ref,
    )


def checkpoint_ref(db: Database, turn_id: str) -> str | None:
    return db.string(f"SELECT checkpoint_ref FROM turns WHERE position = {_LOOSE}", turn_id)


def previous_checkpoint_ref(db: Database, turn_id: str) -> str | None:
    return db.string(
        f"SELECT checkpoint_ref FROM turns WHERE position < {_LOOSE}"
        " AND checkpoint_ref IS NOT NULL ORDER BY position DESC LIMIT 1",
        turn_id,
    )


def checkpoint_refs(db: Database) -> list[str]:
    return db.column(
        "SELECT checkpoint_ref FROM turns WHERE checkpoint_ref IS NOT NULL ORDER BY position"
    )


def set_data(db: Database, turn_id: str, key: str, value: str) -> None:
    db.run(
        "INSERT INTO turn_data VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = ?3",
        ensure(db, turn_id),
        key,
        value,
    )


def data(db: Database, turn_id: str, key: str) -> str | None:
    return db.string(
        f"SELECT value FROM turn_data WHERE turn = {_LOOSE} AND key = ?2", turn_id, key
    )
