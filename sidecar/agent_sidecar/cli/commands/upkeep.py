"""`agent-sidecar move`, `gc` and `doctor`: looking after the data directory."""

import os
import shlex

import attrs
import click
from rich.filesize import decimal

import agent_sidecar_protocol as wire

from ...support import layout
from ...support.wording import count
from .. import _copies, _values
from .._command import Calls, command
from .._output import Output
from .._text import one_line, short_ids, when

_LARGEST_SHOWN = 10


@command()
@click.argument("old", type=_values.absolute_path)
@click.argument("new", type=_values.absolute_path)
@click.option("--dry-run", is_flag=True, help="List the sessions, and change nothing.")
def move(sidecar: Calls, out: Output, old: str, new: str, dry_run: bool) -> None:
    """Make history follow a project that was moved.

    No file of the project is touched. Exits with 1 if no session is in OLD.

    Example: agent-sidecar move ~/old/app ~/code/app
    """
    moved = sidecar.call(wire.MoveSessions(from_path=old, to_path=new, dry_run=dry_run))

    def draw() -> None:
        if moved.sessions:
            out.screen.table(("Session",), ((session,) for session in moved.sessions))
            verb = "Would move" if dry_run else "Moved"
            out.say(one_line(f"{verb} {count(len(moved.sessions), 'session')} to {new}"))

    out.result(moved, draw)
    if not moved.sessions:
        raise click.ClickException(one_line(f"no session is in {old}"))
    if not os.path.isdir(new):
        out.warn(f"there is no folder {new}, so a rewind fails until the project is there")


@command()
@click.option("--older-than", type=_values.days, metavar="AGE", help="Prune by age, as in 90d.")
@click.option(
    "--max-size", type=_values.size, metavar="SIZE", help="Prune the oldest down to, say, 2GB."
)
@click.option("--permanent", is_flag=True, help="Prune for good, not to the trash.")
@click.option("--empty-trash", is_flag=True, help="Remove what is in the trash for good.")
@click.option("--copies", is_flag=True, help="List what is kept until you free it.")
@click.option("--free", multiple=True, metavar="ID", help="Remove one of --copies for good.")
@click.option("--force", is_flag=True, help="Do not ask, even where a file's only copy may go.")
@click.option("--dry-run", is_flag=True, help="Show what would go, and change nothing.")
def gc(
    sidecar: Calls,
    out: Output,
    older_than: float | None,
    max_size: int | None,
    permanent: bool,
    empty_trash: bool,
    copies: bool,
    free: tuple[str, ...],
    force: bool,
    dry_run: bool,
) -> None:
    """Show disk use and its rules, or free room when asked.

    Example: agent-sidecar gc --older-than 90d --dry-run
    """
    prunes = older_than is not None or max_size is not None
    if permanent and not prunes:
        raise click.UsageError("--permanent needs --older-than or --max-size")
    removes = prunes or empty_trash or free
    if copies and removes:
        raise click.UsageError("--copies only lists, and goes with no option that removes")
    if copies:
        found = sidecar.call(wire.ListCopies())
        out.result(found, lambda: _draw_copies(out, found))
        if not (_copies.name_sandboxes(sidecar, out) or found or out.as_json):
            out.say("There are none.", "dim")
        return
    if not removes:
        use = sidecar.call(wire.GetDiskUse())
        out.result(use, lambda: _draw_use(out, use))
        if not out.as_json:
            _copies.name_sandboxes(sidecar, out)
        return
    request = wire.PruneStorage(
        older_than_days=older_than,
        max_bytes=max_size,
        permanent=permanent,
        empty_trash=empty_trash,
        free=list(free),
        dry_run=dry_run,
    )
    if not dry_run and (permanent or empty_trash or free):
        preview = sidecar.call(attrs.evolve(request, dry_run=True))
        _copies.name_and_ask(out, preview.copies or [], force=force)
    pruned = sidecar.call(request)

    def draw() -> None:
        _draw_sizes(out, pruned.sessions)
        if prunes:
            verb = "Would prune" if dry_run else "Pruned"
            taken = f"{count(len(pruned.sessions), 'session')} ({decimal(pruned.size)})"
            out.say(f"{verb} {taken} {'for good' if permanent else 'to the trash'}.")
        if empty_trash:
            out.say(f"{'Would empty' if dry_run else 'Emptied'} the trash.")
        for copy in pruned.copies or ():
            out.say(
                f"Would free {_copies.describe(copy)}" if dry_run else one_line(f"Freed {copy.id}")
            )

    out.result(pruned, draw)
    if permanent:
        _name_what_stays(sidecar, out, pruned.copies or [])


def _name_what_stays(sidecar: Calls, out: Output, freed: list[wire.KeptCopy]) -> None:
    """The folders that outlive their sessions, lest the data directory be taken for empty."""
    for copy in sidecar.call(wire.ListCopies()):
        if copy.kind in ("workspace", "sandboxSnapshot") and copy not in freed:
            out.warn(_copies.describe(copy))
            out.hint(f"It stays until you run: agent-sidecar gc --free {shlex.quote(copy.id)}")
    _copies.name_sandboxes(sidecar, out)


def _draw_use(out: Output, use: wire.StorageUse) -> None:
    out.say(one_line(f"{decimal(use.total)} in {use.data_dir}"), "bold")
    names = {
        layout.SESSIONS.pattern: count(len(use.sessions), "session"),
        layout.CHECKPOINTS.pattern: "checkpoints",
        layout.TRASH.pattern: "trash",
        layout.CHECKOUT_UNDOS.pattern: "what checkouts replaced",
        layout.WORKSPACES.pattern: "workspaces",
        layout.SANDBOXES.pattern: "sandboxes",
        layout.CATALOGUE.pattern: "catalogue",
    }
    places = {one.place: one for one in use.places or ()}
    for pattern, name in names.items():
        place = places.pop(pattern)
        out.say(f"{decimal(place.size):>10}  {name}")
        out.say(f"{'':12}Kept: {place.kept}", "dim")
        out.say(f"{'':12}Freed: {place.freed}", "dim")
    out.say(f"{decimal(sum(one.size for one in places.values())):>10}  all else")
    out.say("What a rewind replaced stays with its session, until --free takes it.", "dim")
    out.say("--copies lists all that --free can take.", "dim")
    if use.sessions:
        out.say()
        _draw_sizes(out, use.sessions[:_LARGEST_SHOWN])
        out.say("Nothing was removed. --older-than or --max-size prunes.", "dim")


def _draw_copies(out: Output, copies: list[wire.KeptCopy]) -> None:
    for copy in copies:
        out.say(_copies.describe(copy))
    if copies:
        out.say("Nothing was removed. --free ID removes one.", "dim")


def _draw_sizes(out: Output, sessions: list[wire.SessionSize]) -> None:
    short = short_ids(one.session for one in sessions)
    rows = ((short[s.session], decimal(s.size), when(s.updated_at), s.title) for s in sessions)
    out.screen.table(("Session", "Size", "Written", "Title"), rows, cut=("Title",))


@command()
@click.option("--no-salvage", is_flag=True, help="Make no new sessions from damaged ones.")
def doctor(sidecar: Calls, out: Output, no_salvage: bool) -> None:
    """Check every session, and salvage damaged ones.

    It also rebuilds the catalogue. A damaged file is left as it is. Exits with 1 on any problem.

    Example: agent-sidecar doctor
    """
    report = sidecar.call(wire.CheckStorage(salvage=not no_salvage))

    def draw() -> None:
        for problem in report.problems:
            out.say(one_line(f"{problem.folder}: {problem.message}"), "red")
            if problem.salvaged_as:
                out.say(f"  What could be read is in the session {one_line(problem.salvaged_as)}.")
            else:
                out.say(f"  {_next_step(problem, tried=not no_salvage)}")
        found = count(len(report.problems), "problem") if report.problems else "no problems"
        out.say(f"Checked {count(report.checked, 'session')}: {found}.")

    out.result(report, draw)
    if report.problems:
        raise click.exceptions.Exit(1)


def _next_step(problem: wire.Problem, *, tried: bool) -> str:
    match wire.ErrorKind(problem.kind):
        case wire.ErrorKind.CORRUPT if tried:
            return (
                "Nothing could be salvaged. Put its folder back from a backup, "
                "or move it to the trash with `agent-sidecar delete`."
            )
        case wire.ErrorKind.CORRUPT:
            return "Run `agent-sidecar doctor` without --no-salvage to save what can be read."
        case wire.ErrorKind.NEWER_FORMAT:
            return "Upgrade agent-sidecar to read it."
        case wire.ErrorKind.FOREIGN_FORMAT:
            return "If another tool wrote it, `agent-sidecar import` may read it."
        case _:
            return "Remove the cause, then run `agent-sidecar doctor` again."
