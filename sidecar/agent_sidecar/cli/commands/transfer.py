"""`agent-sidecar import` and `export`."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

import click

import agent_sidecar_protocol as wire

from ...support.wording import count
from .. import _values
from .._command import Calls, command
from .._lookup import find_session
from .._output import Output
from .._text import one_line

_Format = Literal["jsonl", "markdown", "vscode"]
_SUFFIXES: dict[_Format, str] = {"jsonl": ".jsonl", "markdown": ".md", "vscode": ".db"}
_MOST_WARNINGS = 20


@command("import")
@click.argument("paths", nargs=-1, type=_values.absolute_path, metavar="[PATH]...")
def import_sessions(sidecar: Calls, out: Output, paths: tuple[str, ...]) -> None:
    """Import other tools' sessions.

    It reads those of Claude Code, Codex, Gemini CLI, opencode, pi, Copilot and VS Code: from each
    PATH, a file or a folder, or else from where those tools keep them. Exits with 1 if a file is
    refused.

    Example: agent-sidecar import ~/.claude/projects
    """
    sources = [] if paths else sidecar.call(wire.FindSources())
    if not out.as_json:
        out.screen.table(
            ("Found", "Files", "In"), ((s.tool, f"{s.files:,}", s.path) for s in sources)
        )
    parts = [_import(sidecar, path) for path in paths] or [sidecar.call(wire.ImportSessions())]
    sessions = list(dict.fromkeys(session for part in parts for session in part.sessions))
    added = sum(part.added_events for part in parts)
    warnings = [warning for part in parts for warning in part.warnings]
    refused = [path for part in parts for path in part.refused]
    shown = warnings if out.as_json else warnings[:_MOST_WARNINGS]
    for warning in shown:
        out.warn(warning)
    if len(shown) < len(warnings):
        out.warn(f"and {len(warnings) - len(shown):,} more, which --json lists")

    def draw() -> None:
        if not paths and not sources:
            out.say("Found no sessions of other tools. Give the path of a file or a folder.")
            return
        out.say(f"Imported {count(len(sessions), 'session')}, with {count(added, 'new event')}.")
        if sessions:
            out.say("Next: `agent-sidecar list`, or `agent-sidecar search WORDS`.", "dim")

    value = {"sessions": sessions, "addedEvents": added, "warnings": warnings, "refused": refused}
    out.result(value | {"sources": sources}, draw)
    if refused:
        raise click.ClickException(f"{count(len(refused), 'file')} could not be imported")


def _import(sidecar: Calls, path: str) -> wire.Imported:
    """One path that is refused does not stop the others."""
    try:
        return sidecar.call(wire.ImportSessions(path=path))
    except wire.SidecarError as error:
        warning = error.message if Path(path).name in error.message else f"{path}: {error}"
        return wire.Imported(sessions=[], warnings=[warning], refused=[path])


@command()
@click.argument("session")
@click.argument("path", required=False, type=_values.absolute_path, metavar="[FILE]")
@click.option(
    "--format",
    type=click.Choice(list(_SUFFIXES)),
    help="Default: as FILE ends (.jsonl, .md or .db), or jsonl without one.",
)
def export(
    sidecar: Calls, out: Output, session: str, path: str | None, format: _Format | None
) -> None:
    """Write a session as JSONL, Markdown or for VS Code.

    FILE defaults to the session's id, in the current folder. It is never overwritten.

    Example: agent-sidecar export 3f2a notes.md
    """
    format = format or (_format_of(path) if path else "jsonl")
    session = find_session(sidecar, session)
    path = path or str(Path.cwd() / (wire.disk_name(session) + _SUFFIXES[format]))
    sidecar.call(wire.ExportSession(session=session, format=format, target_path=path))
    value = {"session": session, "format": format, "path": path}
    out.result(value, lambda: out.say(one_line(f"Wrote {path}")))


def _format_of(path: str) -> _Format:
    for format, suffix in _SUFFIXES.items():
        if path.lower().endswith(suffix):
            return format
    raise click.UsageError("give --format, or a FILE that ends in .jsonl, .md or .db")
