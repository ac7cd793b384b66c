"""`agent-sidecar usage`: the tokens and cost of all sessions."""

from pathlib import PurePath
from typing import Literal

import click

import agent_sidecar_protocol as wire

from .. import _values
from .._command import Calls, command
from .._output import Output

_HEADINGS = ("Sessions", "Input", "Output", "Cache read", "Cache write", "Cost")


@command()
@click.option(
    "--by",
    type=click.Choice(["project", "model", "day"]),
    default="project",
    show_default=True,
    help="What each row sums.",
)
@click.option("--cwd", type=_values.absolute_path, metavar="DIR", help="Only in or below DIR.")
@click.option("--after", type=_values.moment, metavar="DATE", help="Only from then on.")
@click.option("--before", type=_values.moment, metavar="DATE", help="Only until then.")
def usage(
    sidecar: Calls,
    out: Output,
    by: Literal["project", "model", "day"],
    cwd: str | None,
    after: int | None,
    before: int | None,
) -> None:
    """Sum tokens and cost by project, model or day.

    Example: agent-sidecar usage --by day --after 7d
    """
    sums = sidecar.call(wire.SumUsage(by=by, cwd=cwd, after=after, before=before))
    out.result(sums, lambda: _draw(out, by.capitalize(), sums))
    for warning in sums.warnings:
        out.warn(warning)


def _draw(out: Output, heading: str, sums: wire.UsageSums) -> None:
    if not sums.groups:
        out.say("No usage is recorded.")
        return
    names = [*(_short(group.name or "(unknown)") for group in sums.groups), "Total"]
    columns = zip(_HEADINGS, *map(_figures, [*sums.groups, sums.total]), strict=True)
    aligned = [_right_aligned(column) for column in columns if any(column[1:])]
    headings, *rows = zip([heading, *names], *aligned, strict=True)
    out.screen.table(headings, rows, cut=[heading])
    if sums.total.cost is None:
        out.say("No cost is shown, since these sessions' sources give none.", "dim")
    elif unpriced := sums.total.unpriced_tokens:
        out.say(f"The cost leaves out {unpriced:,} tokens for which the source gives none.", "dim")


def _short(name: str) -> str:
    """A project is told by the end of its path."""
    path = PurePath(name)
    return str(PurePath(*path.parts[-2:])) if path.is_absolute() else name


def _figures(group: wire.UsageGroup) -> list[str]:
    cached = group.cache_read_tokens, group.cache_write_tokens
    counts = group.sessions, group.input_tokens, group.output_tokens, *cached
    cost = "" if group.cost is None else f"{group.cost:,.2f}{'+' if group.unpriced_tokens else ''}"
    return [*(f"{count:,}" for count in counts), cost]


def _right_aligned(cells: tuple[str, ...]) -> list[str]:
    width = max(map(len, cells))
    return [cell.rjust(width) for cell in cells]
