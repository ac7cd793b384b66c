"""`agent-sidecar import` and `export`."""

from __future__ import annotations

import functools
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import click

import agent_sidecar_protocol as wire

from ...support.wording import count
from .. import _values
from .._command import Calls, command
from .._lookup import find_session, open_session
from .._output import Output
from .._text import one_line
from .._turn_ranges import choose

_SUFFIXES: dict[wire.ExportFormat, str] = {
    "html": ".html",
    "markdown": ".md",
    "jsonl": ".jsonl",
    "vscode": ".db",
}
_FOR_READING = ("html", "markdown")
_STDOUT = "-"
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


def _target(text: str) -> str:
    return text if text == _STDOUT else _values.absolute_path(text)


@command()
@click.argument("session")
@click.argument("path", required=False, type=_target, metavar="[FILE]")
@click.option(
    "--format",
    type=click.Choice(list(_SUFFIXES)),
    help="Default: as FILE ends (.html, .md, .jsonl or .db), markdown for -, or else jsonl.",
)
@click.option("--redact", is_flag=True, help="Hide what looks like a secret.")
@click.option("--turn", metavar="TURNS", help="Write only a turn (@3) or a range (@3..@5).")
def export(
    sidecar: Calls,
    out: Output,
    session: str,
    path: str | None,
    format: wire.ExportFormat | None,
    redact: bool,
    turn: str | None,
) -> None:
    """Write a session as HTML, Markdown, JSONL or for VS Code.

    FILE defaults to the session's id, in the current folder, and - is stdout. A file is never
    overwritten. --redact and --turn are for HTML and Markdown.

    Example: agent-sidecar export 3f2a notes.html --redact
    """
    format = format or _format_of(path)
    if (redact or turn is not None) and format not in _FOR_READING:
        raise click.UsageError("--redact and --turn need a .html or .md FILE, or such a --format")
    if path == _STDOUT and out.json_asked:
        raise click.UsageError("give - or --json, not both")
    if path == _STDOUT and out.is_terminal and format not in _FOR_READING:
        raise click.UsageError(
            f"{format} is not safe to print on a terminal: pipe it, or name a FILE"
        )
    session = find_session(sidecar, session) if turn is None else open_session(sidecar, session)
    ids = [] if turn is None else choose(sidecar, session, turn).ids
    if turn is not None and not ids:
        raise click.ClickException(f"{turn} is in no turn")
    request = functools.partial(
        wire.ExportSession,
        session=session,
        format=format,
        redact=redact,
        from_turn_id=ids[0] if ids else None,
        to_turn_id=ids[-1] if ids else None,
    )
    if path == _STDOUT:
        _print(lambda draft: sidecar.call(request(target_path=draft)))
        return
    path = path or str(Path.cwd() / (wire.disk_name(session) + _SUFFIXES[format]))
    sidecar.call(request(target_path=path))
    value = {"session": session, "format": format, "path": path}
    out.result(value, lambda: out.say(one_line(f"Wrote {path}")))


def _print(write: Callable[[str], None]) -> None:
    """An export is made as a file, so it goes through a private folder."""
    with tempfile.TemporaryDirectory(prefix="agent-sidecar-") as folder:
        draft = Path(folder, "export")
        write(str(draft))
        with draft.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def _format_of(path: str | None) -> wire.ExportFormat:
    if path is None or path == _STDOUT:
        return "markdown" if path else "jsonl"
    for format, suffix in _SUFFIXES.items():
        if path.lower().endswith(suffix):
            return format
    raise click.UsageError("give --format, or a FILE that ends in .html, .md, .jsonl or .db")
