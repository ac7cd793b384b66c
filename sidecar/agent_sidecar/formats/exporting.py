"""Writing a session, as it is at one moment, to a new file."""

from pathlib import Path

from agent_sidecar_protocol import ErrorKind, ExportSession, SidecarError

from ..sessions import attachments, copies
from ..sessions.storage import Storage
from ..store import turns
from ..store.database import Database
from ..support.task import Task
from .format import Export
from .registry import FORMATS


def export(storage: Storage, task: Task, params: ExportSession) -> None:
    format = FORMATS[params.format]
    assert format.write, "the method's declaration lists the formats that can be written"
    is_part = (params.from_turn_id, params.to_turn_id) != (None, None)
    if (params.redact or is_part) and not format.is_for_reading:
        problem = (
            f"{format.name} holds a whole session: only html and markdown can be redacted or cut"
        )
        raise SidecarError(ErrorKind.INVALID_PARAMS, problem)
    with copies.copy_file(storage, task, params.session, Path(params.target_path)) as draft:
        attached = attachments.by_name(storage, params.session)
        with storage.sessions.transaction(params.session, write=False) as db:
            wanted = _turns(db, params.from_turn_id, params.to_turn_id) if is_part else None
            format.write(Export(db, attached, task, draft, wanted, params.redact))


def _turns(db: Database, first: str | None, last: str | None) -> range:
    numbers = {id: number for number, id in enumerate(turns.ids(db).values(), 1)}
    for id in (first, last):
        if id is not None and id not in numbers:
            raise SidecarError(ErrorKind.TURN_NOT_FOUND, f"there is no turn {id!r}")
    start = 1 if first is None else numbers[first]
    end = len(numbers) if last is None else numbers[last]
    if end < start:
        raise SidecarError(ErrorKind.INVALID_PARAMS, "the first turn comes after the last")
    return range(start, end + 1)
