"""Handlers for import and export."""

from pathlib import Path

import agent_sidecar_protocol as wire

from ...formats import exporting, importing, sources
from ..context import Context
from . import on_worker


@on_worker(wire.ImportSessions)
def import_sessions(context: Context, params: wire.ImportSessions) -> wire.Imported:
    imported = importing.import_path(context.storage, context, Path(params.path))
    for session in imported.sessions:
        context.keep(session)
    return imported


@on_worker(wire.FindSources)
def find_sources(context: Context, params: wire.FindSources) -> list[wire.Source]:
    return sources.find(context.storage)


@on_worker(wire.ExportSession)
def export_session(context: Context, params: wire.ExportSession) -> None:
    exporting.export(context.storage, context, params)
