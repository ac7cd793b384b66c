"""Bringing sessions in from other tools, and taking them out. See [Import](import.md)."""

from typing import Literal, TypeAlias

import attrs

from ..table import Path, Read, SessionRef, Write

__all__ = ["ExportFormat", "ExportSession", "FindSources", "ImportSessions", "Imported", "Source"]

ExportFormat: TypeAlias = Literal["jsonl", "markdown", "vscode", "html"]


@attrs.frozen(kw_only=True)
class Imported:
    """`sessions` has each main session before its subagents, changed or not.

    `addedEvents` counts what was new. `refused` has the files of a folder that could not be
    imported, each of which also has a warning.
    """

    sessions: list[str]
    warnings: list[str]
    added_events: int = 0
    refused: list[str] = attrs.Factory(list)


@attrs.frozen(kw_only=True)
class ImportSessions(Write[Imported]):
    """Imports a file with its subagents, every such file in a folder, or with no `path` all.

    It reads VS Code's `session.db`, exported JSONL, and the sessions of Claude Code, Codex, Gemini
    CLI, opencode, pi and Copilot. Sources are only read, and importing again adds only what is new.
    A single file of no known format is `foreignFormat`. The sessions are not yet open.

    It runs after all that was sent before it. Only `sidecar/whenIdle` and imports wait for it.
    """

    method = "session/import"
    surface = "core"

    path: Path | None = None
    work_done_token: int | str | None = None


@attrs.frozen(kw_only=True)
class Source:
    """A folder where `tool` keeps its sessions, and how many files it has there."""

    tool: str
    path: str
    files: int


@attrs.frozen(kw_only=True)
class FindSources(Read[list[Source]]):
    """The places on this machine that hold other tools' sessions, each a path to import."""

    method = "session/findSources"
    surface = "core"


@attrs.frozen(kw_only=True)
class ExportSession(Write[None]):
    """Writes a session, open or not, to a new file. It never overwrites.

    `jsonl` imports again, and `vscode` is a `session.db` for VS Code. `html` and `markdown` are for
    reading. Only they take `redact`, which hides the secrets that it recognises, and `fromTurnId`
    and `toTurnId`, the first and last turn to write.
    """

    method = "session/export"
    surface = "core"

    session: SessionRef
    format: ExportFormat
    target_path: Path
    redact: bool = False
    from_turn_id: str | None = None
    to_turn_id: str | None = None
    work_done_token: int | str | None = None
