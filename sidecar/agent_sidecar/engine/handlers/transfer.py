"""Handlers for import and export."""

from pathlib import Path

import agent_sidecar_protocol as wire

from ..context import Context
from . import IMPORTS, on_worker


@on_worker(wire.ImportSessions, queues=lambda _: (IMPORTS, ()))
def import_sessions(context: Context, params: wire.ImportSessions) -> wire.Imported:
    from ...formats import importing

    path = None if params.path is None else Path(params.path)
    imported = importing.import_path(context.storage.data_dir.root, context, path)
    for session in imported.sessions:
        context.protect(session)
    return imported


@on_worker(wire.FindSources)
def find_sources(context: Context, params: wire.FindSources) -> list[wire.Source]:
    from ...formats import sources

    return sources.find(context.storage.data_dir)


@on_worker(wire.ExportSession)
def export_session(context: Context, params: wire.ExportSession) -> None:
    from ...formats import exporting

    exporting.export(context.storage, context, params)
