"""`agent-sidecar list`: the sessions, or the trash."""

from collections.abc import Sequence
from typing import Any

import attrs
import click

import agent_sidecar_protocol as wire
from agent_sidecar_protocol.limits import MAX_PAGE_SIZE

from .. import _family, _values
from .._command import Calls, command
from .._lookup import short_names, warn_of_unknown_tool
from .._output import Output
from .._text import folder_name, short_ids, when, words


@command("list", check_params=False)
@click.option("--cwd", type=_values.absolute_path, metavar="DIR", help="Only those of this folder.")
@click.option("--project", metavar="NAME", help="Only those of a folder of this name.")
@click.option("--tool", metavar="NAME", help="Only this agent's, as in codex.")
@click.option("--after", type=_values.moment, metavar="DATE", help="As in 2026-03-01, or 7d.")
@click.option("--before", type=_values.moment, metavar="DATE")
@click.option("-n", "--limit", type=click.IntRange(1), default=30, show_default=True, metavar="N")
@click.option("--all", "everything", is_flag=True, help="No limit, and empty imports too.")
@click.option("--trash", is_flag=True, help="List all that `undelete` can bring back instead.")
def list_sessions(
    sidecar: Calls, out: Output, limit: int, everything: bool, trash: bool, **filters: Any
) -> None:
    """List sessions, the last written first.

    Example: agent-sidecar list --cwd .
    """
    given = {name: value for name, value in filters.items() if value is not None}
    if trash:
        if given:
            raise click.UsageError(f"--trash does not go with --{min(given)}")
        trashed = sidecar.call(wire.ListTrash())
        out.result(trashed, lambda: _draw_trash(out, trashed))
        return
    sessions: list[wire.SessionInfo] = []
    unreadable: list[wire.UnreadableSession] = []
    size = MAX_PAGE_SIZE if everything else min(limit, MAX_PAGE_SIZE)
    request = wire.ListSessions(limit=size, hide_empty=not (everything or out.as_json), **given)
    while True:
        page = sidecar.call(request)
        sessions += page.sessions
        unreadable += page.unreadable
        if page.next_cursor is None or (not everything and len(sessions) >= limit):
            break
        request = attrs.evolve(request, cursor=page.next_cursor)
    shown = sessions if everything else sessions[:limit]
    more = page.next_cursor is not None or len(shown) < len(sessions)
    value = {"sessions": shown, "more": more, "unreadable": unreadable}
    out.result(value, lambda: _draw(sidecar, out, shown, given, more))
    if not shown:
        warn_of_unknown_tool(sidecar, out, filters["tool"])
    for one in unreadable:
        out.warn(f"{one.folder} cannot be read ({words(one.kind)}); try `agent-sidecar doctor`")


def draw_sessions(sidecar: Calls, out: Output, sessions: Sequence[wire.SessionInfo]) -> None:
    short = short_names(sidecar, (info.session for info in sessions))
    rows = (
        (
            lead + short[one.session],
            when(one.updated_at),
            one.host,
            folder_name(one.cwd),
            _family.label(one),
        )
        for lead, one in _family.branches(sessions)
    )
    out.screen.table(
        ("Session", "Written", "Tool", "Folder", "Title"), rows, cut=("Tool", "Folder", "Title")
    )


def _draw(
    sidecar: Calls,
    out: Output,
    sessions: list[wire.SessionInfo],
    filters: dict[str, Any],
    more: bool,
) -> None:
    draw_sessions(sidecar, out, sessions)
    if more:
        out.say("There are more: --all lists them.", "dim")
    if not sessions and filters.keys() == {"cwd"}:
        out.say(f"No sessions in {filters['cwd']}.")
    elif not sessions and filters:
        out.say("No sessions match.")
    elif not sessions:
        out.say("No sessions yet. `agent-sidecar import` brings in those of other tools.")


def _draw_trash(out: Output, trashed: list[wire.TrashedSession]) -> None:
    short = short_ids(one.session for one in trashed)
    rows = ((short[t.session], when(t.deleted_at), when(t.expires_at), t.title) for t in trashed)
    out.screen.table(("Session", "Deleted", "Kept until", "Title"), rows, cut=("Title",))
    if not trashed:
        out.say("The trash is empty.")
