"""`agent-sidecar search`: the sessions that hold some words."""

import re
from typing import Any

import click

import agent_sidecar_protocol as wire

from .. import _values
from .._command import Calls, command
from .._output import Output
from .._text import folder_name, one_line, short_ids, when


@command()
@click.argument("words", nargs=-1)
@click.option("--cwd", type=_values.absolute_path, metavar="DIR", help="In this folder or below.")
@click.option("--file", metavar="PATH", help="Only sessions that edited a path ending so.")
@click.option("--after", type=_values.moment, metavar="DATE", help="As in 2026-03-01, or 7d.")
@click.option("--before", type=_values.moment, metavar="DATE")
@click.option("-n", "--limit", type=click.IntRange(1), default=20, show_default=True, metavar="N")
def search(
    sidecar: Calls, out: Output, words: tuple[str, ...], file: str | None, **filters: Any
) -> None:
    """Search titles, messages and edited paths.

    Exits with 1 if nothing is found.

    Example: agent-sidecar search flaky test --after 7d
    """
    if not words and not file:
        raise click.UsageError("give some words to search for, or --file")
    if file and re.match(r"(\.\.?|~)[/\\]", file):
        file = _values.absolute_path(file)
    query = " ".join(words)
    found = sidecar.call(wire.SearchSessions(query=query, file=file, **filters))
    out.result(found, lambda: _draw(out, found.hits, query))
    if not found.hits:
        raise click.exceptions.Exit(1)


def _draw(out: Output, hits: list[wire.Hit], query: str) -> None:
    short = short_ids(hit.session for hit in hits)
    terms = query.replace('"', " ").split()
    for hit in hits:
        parts = short[hit.session], when(hit.at), folder_name(hit.cwd), hit.title
        out.say("  ".join(one_line(part) for part in parts if part), "cyan", cut=True)
        out.screen.prose(one_line(hit.snippet), terms)
    if not hits:
        out.say("Nothing found.")
