"""`agent-sidecar search`: the sessions that hold some words."""

import os
import re
from itertools import groupby
from typing import Any

import click

import agent_sidecar_protocol as wire

from .. import _values
from .._command import Calls, command
from .._lookup import short_names, warn_of_unknown_tool
from .._output import Output
from .._text import folder_name, one_line, when

_ENOUGH_ALONE = ("tool", "project", "after", "before")
_LABELS = {"toolCall": "tool call", "toolResult": "output"}


@command(check_params=False)
@click.argument("words", nargs=-1)
@click.option("--cwd", type=_values.absolute_path, metavar="DIR", help="In this folder or below.")
@click.option("--project", metavar="NAME", help="In a folder of this name, as `list` shows it.")
@click.option("--tool", metavar="NAME", help="Only this agent's sessions, as in codex.")
@click.option("--file", metavar="PATH", help="Only sessions that edited a path ending so.")
@click.option("--after", type=_values.moment, metavar="DATE", help="As in 2026-03-01, or 7d.")
@click.option("--before", type=_values.moment, metavar="DATE")
@click.option("-n", "--limit", type=click.IntRange(1), default=20, show_default=True, metavar="N")
@click.option(
    "--hits",
    "hits_per_session",
    type=click.IntRange(1),
    default=1,
    metavar="N",
    help="Show up to so many hits in each session.",
)
def search(
    sidecar: Calls, out: Output, words: tuple[str, ...], file: str | None, **filters: Any
) -> None:
    """Search conversations, commands, tool output and edited paths.

    `show SESSION --turn PLACE` opens a hit. Exits with 1 if nothing is found.

    Example: agent-sidecar search flaky test --after 7d
    """
    if not words and not file and all(filters[name] is None for name in _ENOUGH_ALONE):
        raise click.UsageError(
            "give some words to search for, or --file, --tool, --project or a date"
        )
    if file and re.match(r"(\.\.?|~)[/\\]", file):
        file = _values.absolute_path(file)
    query = " ".join(words)
    found = sidecar.call(
        wire.SearchSessions(query=query, file=file, include_tool_use=True, **filters)
    )
    out.result(found, lambda: _draw(sidecar, out, found.hits, query, filters["limit"]))
    if not found.hits:
        if (cwd := filters["cwd"]) and not os.path.isdir(cwd):
            out.warn(f"there is no folder {cwd}; --project takes a folder's name")
        warn_of_unknown_tool(sidecar, out, filters["tool"])
        if not out.as_json and not sidecar.call(wire.ListSessions(limit=1)).sessions:
            out.hint("No sessions yet. `agent-sidecar import` brings in those of other tools.")
        raise click.exceptions.Exit(1)


def _draw(sidecar: Calls, out: Output, hits: list[wire.Hit], query: str, limit: int) -> None:
    sessions = {hit.session for hit in hits}
    short = short_names(sidecar, sessions)
    terms = query.replace('"', " ").split()
    for session, group in groupby(hits, lambda hit: hit.session):
        first, *others = group
        parts = short[session], when(first.at), first.tool, folder_name(first.cwd), first.title
        out.say("  ".join(one_line(part) for part in parts if part), "cyan", cut=True)
        for hit in (first, *others):
            lead = " ".join(filter(None, (hit.place, _LABELS.get(hit.kind, hit.kind))))
            out.screen.prose(f"{lead}: {one_line(hit.snippet)}", terms)
    if not hits:
        out.say("Nothing found.")
    elif len(sessions) == limit:
        out.say("There may be more: raise --limit.", "dim")
