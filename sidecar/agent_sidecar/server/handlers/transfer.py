"""Handlers for import and export."""

from pathlib import Path

import agent_sidecar_protocol as wire

from ...importers import engine, sources
from ..context import Context
from . import on_worker


@on_worker(wire.ImportSessions)
def import_sessions(context: Context, params: wire.ImportSessions) -> wire.Imported:
    imported = engine.import_path(context.host, context, Path(params.path))
    for session in imported.sessions:
        context.keep(session)
    return imported


@on_worker(wire.FindSources)
def find_sources(context: Context, params: wire.FindSources) -> list[wire.Source]:
    return sources.find(context.host)


@on_worker(wire.ExportSession)
def export_session(context: Context, params: wire.ExportSession) -> None:
    from ...importers import export

    export.export(context.host, context, params)
