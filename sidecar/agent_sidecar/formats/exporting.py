"""Writing a session, as it is at one moment, to a new file."""

from pathlib import Path

from agent_sidecar_protocol import ExportSession

from ..sessions import attachments, copies
from ..sessions.storage import Storage
from ..support.task import Task
from .format import Export
from .registry import FORMATS


def export(storage: Storage, task: Task, params: ExportSession) -> None:
    write = FORMATS[params.format].write
    assert write is not None, "the method's declaration lists the formats that can be written"
    with copies.copy_file(storage, task, params.session, Path(params.target_path)) as draft:
        attached = attachments.by_name(storage, params.session)
        with storage.sessions.transaction(params.session, write=False) as db:
            write(Export(db, attached, task, draft))
