"""A session as a stream of plain items, read from one file and written into another."""

from collections.abc import Iterator
from contextlib import closing
from typing import TypeAlias

import attrs

from agent_sidecar_protocol import Event, FileEdit, LocalTurn, NewEvent, ReviewedFile, Turn
from agent_sidecar_protocol.table import omitted_if_none

from .. import appending, events, file_edits, local_turns, side_data, turns
from ..database import Database


@attrs.frozen(kw_only=True)
class TurnData:
    turn_id: str
    key: str
    value: str


@attrs.frozen(kw_only=True)
class DatedEdit:
    edit: FileEdit
    stored_at: int | None = None
    endings: file_edits.Endings | None = omitted_if_none()


@attrs.frozen(kw_only=True)
class Metadata:
    key: str
    value: str


@attrs.frozen(kw_only=True)
class Draft:
    chat: str
    text: str


Item: TypeAlias = Turn | TurnData | DatedEdit | LocalTurn | Metadata | Draft | ReviewedFile | Event


def items(db: Database) -> Iterator[Item]:
    """Turns come before what belongs to them."""
    yield from items_but_events(db)
    with closing(events.forward(db, 0, as_stored=True)) as log:
        yield from (event for event, _ in log)


def items_but_events(db: Database) -> Iterator[Item]:
    yield from turns.list_all(db)
    for turn_id, key, value in db.rows(
        "SELECT id, key, value FROM turn_data JOIN turns ON position = turn ORDER BY turn, key"
    ):
        yield TurnData(turn_id=turn_id, key=key, value=value)
    yield from local_turns.list_all(db)
    for key, value in db.rows("SELECT * FROM metadata ORDER BY key"):
        if not key.startswith(side_data.OWN_PREFIX):  # they say nothing true of a copy
            yield Metadata(key=key, value=value)
    for chat, text in db.rows("SELECT chat, draft FROM drafts ORDER BY chat"):
        yield Draft(chat=chat, text=text)
    yield from side_data.reviewed(db, None)
    yield from edits(db)


def edits(db: Database) -> Iterator[DatedEdit]:
    for info, record in zip(file_edits.list_matching(db), file_edits.records(db), strict=True):
        sides = file_edits.read_content(db, info.tool_call_id, info.file_path)
        edit = FileEdit(**attrs.asdict(info), **(attrs.asdict(sides) if sides else {}))
        yield DatedEdit(edit=edit, stored_at=record.at, endings=record.endings)


def put(db: Database, item: Item) -> None:
    """Replaces the item of the same key, except that a stored event stays as it is."""
    match item:
        case Turn():
            db.run(
                "INSERT INTO turns (id, event_id, checkpoint_ref) VALUES (?1, ?2, ?3)"
                " ON CONFLICT DO UPDATE SET event_id = ?2, checkpoint_ref = ?3",
                item.turn_id,
                item.event_id,
                item.checkpoint_ref,
            )
        case TurnData():
            turns.set_data(db, item.turn_id, item.key, item.value)
        case DatedEdit():
            file_edits.store(db, item.edit, item.stored_at, item.endings)
        case LocalTurn():
            local_turns.insert(db, item)
        case Metadata():
            side_data.set_metadata(db, item.key, item.value)
        case Draft():
            side_data.set_draft_text(db, item.chat, item.text)
        case ReviewedFile():
            side_data.mark_reviewed(db, item.uri, item.nonce)
        case Event():
            _put_event(db, item)


def reserve_sequences(db: Database, last: int, inherited_through: int) -> None:
    events.reserve_through(db, last)
    db.run("UPDATE session SET inherited_through = ?", inherited_through)
    db.run("UPDATE turns SET began_after = ?", last)  # all that is known: no turn began later


def _put_event(db: Database, event: Event) -> None:
    """It keeps its number, or goes to the end if another event has that."""
    if event.id and events.sequence_of(db, event.id) is not None:
        return
    sequence = event.sequence
    if holder := db.row("SELECT at / 1000, type FROM events WHERE sequence = ?", sequence):
        if holder == (event.at, event.type) and events.read(db, sequence).payload == event.payload:
            return
        sequence = events.last_sequence(db) + 1
    new = NewEvent(type=event.type, payload=event.payload, turn_id=event.turn_id, id=event.id)
    appending.insert(db, sequence, new, event.at * 1000)
    if event.abandoned:
        events.set_abandoned(db, sequence, sequence, True)
    events.reserve_through(db, sequence)
