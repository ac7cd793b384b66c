"""Writing a session's snapshot to a file or an object, without its credentials."""

import os
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, Exported, ExportSnapshot, SidecarError
from agent_sidecar_protocol.converter import converter

from ..sessions.storage import Storage
from ..support.task import Task
from . import archive, places, saving, secrets
from .blobs import Blobs


def export(storage: Storage, task: Task, request: ExportSnapshot) -> Exported:
    warnings: list[str] = []
    if os.path.isfile(request.target) and Path(request.target).resolve().is_relative_to(
        storage.data_dir.root.resolve()
    ):
        raise SidecarError(
            ErrorKind.ALREADY_EXISTS, "a file of the data directory is never replaced"
        )
    with (
        storage.sessions.borrowed(request.session),
        storage.data_dir.presence.scratch() as scratch,
    ):
        blobs = Blobs(scratch / "blobs", task)
        with places.writing(
            storage.data_dir.presence, request.target, task, scratch, overwrite=request.overwrite
        ) as draft:
            manifest = saving.save(
                storage,
                request.session,
                blobs,
                warnings,
                redact=True,
                gather=request.gather_fingerprints,
            )
            archive.write(draft, manifest, blobs)
    redacted = [
        where
        for session in manifest.sessions
        for where in secrets.gaps(session.id, converter.unstructure(session.environment))
    ]
    sessions = [session.id for session in manifest.sessions]
    return Exported(sessions=sessions, redacted=sorted(redacted), warnings=warnings)
