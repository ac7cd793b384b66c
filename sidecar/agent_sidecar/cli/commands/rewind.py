"""`agent-sidecar rewind`: going back to a turn, and undoing that."""

import shlex

import click

import agent_sidecar_protocol as wire
from agent_sidecar_protocol.converter import from_wire

from ...support.wording import count
from .._command import Calls, command
from .._lookup import find_turn, open_session, pick
from .._output import Output
from .._text import one_line
from .diff import warn_of_gaps, workspace_option

_REASONS = {
    "changedSince": "changed since the session wrote it",
    "changedBetweenTurns": "changed between two turns",
    "otherSession": "changed by the session {session}",
    "noCheckpoint": "no checkpoint tells whether you or the agent changed it",
    "blocked": "something is in its way",
}


@command()
@click.argument("session")
@click.argument("turn", required=False)
@click.option("--before", is_flag=True, help="Go to the start of TURN, not to its end.")
@click.option(
    "--only", type=click.Choice(["files", "conversation"]), help="Leave the other as it is."
)
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@click.option(
    "--force",
    is_flag=True,
    help="Go on despite conflicts or a running agent. Files are saved first.",
)
@click.option("--undo", is_flag=True, help="Undo the last rewind, or the undo id given as TURN.")
@workspace_option
def rewind(
    sidecar: Calls,
    out: Output,
    session: str,
    turn: str | None,
    before: bool,
    only: str | None,
    dry_run: bool,
    force: bool,
    undo: bool,
    workspace: str | None,
) -> None:
    """Take files and conversation back to a turn.

    Exits with 1 if a conflict stops it, or would.

    Example: agent-sidecar rewind 3f2a 91c0 --dry-run
    """
    if undo and (before or only or workspace):
        raise click.UsageError("--undo does not go with --before, --only or --workspace")
    if not undo and turn is None:
        raise click.UsageError("give the TURN to go back to, or --undo")
    session = open_session(sidecar, session)
    request: wire.Rewind | wire.UndoRewind
    if undo or turn is None:
        undo_id = _find_undo(sidecar, session, turn)
        request = wire.UndoRewind(session=session, undo_id=undo_id, dry_run=dry_run, force=force)
    else:
        request = wire.Rewind(
            session=session,
            turn_id=find_turn(sidecar, session, turn),
            at="start" if before else "end",
            workspace=workspace,
            files=only != "conversation",
            conversation=only != "files",
            dry_run=dry_run,
            force=force,
        )
    done = _attempt(sidecar, request)
    out.result(done, lambda: _draw(out, session, done, dry_run))
    warn_of_gaps(out, done)
    blocked = any(conflict.reason == "blocked" for conflict in done.conflicts)
    if not done.undo_id and not force and (blocked if undo else done.conflicts):
        raise click.ClickException(
            f"{count(len(done.conflicts), 'conflict')}, so nothing was changed. "
            "--force goes on, and can be undone."
        )
    if blocked:
        raise click.ClickException("a file with something in its way is left as it is")


def _find_undo(sidecar: Calls, session: str, typed: str | None) -> str:
    saved = sidecar.call(wire.ListUndos(session=session))
    if typed is not None:
        return pick("saved state", typed, {one.undo_id: one.description for one in saved})
    if not saved:
        raise click.ClickException("the session has no rewind to undo")
    return saved[0].undo_id


def _attempt(sidecar: Calls, request: wire.Rewind | wire.UndoRewind) -> wire.Rewound:
    """A refusal that lists its conflicts is shown as a dry run is."""
    try:
        return sidecar.call(request)
    except wire.SidecarError as error:
        if "conflicts" not in error.details:
            raise
        return from_wire({**error.details, "removedTurns": []}, wire.Rewound)


def _draw(out: Output, session: str, done: wire.Rewound, dry_run: bool) -> None:
    kinds = {change.path: change.kind for change in done.changes}
    reasons = {one.path: _REASONS[one.reason].format(session=one.session) for one in done.conflicts}
    rows = ((kinds.get(path), path, reasons.get(path)) for path in sorted({*kinds, *reasons}))
    out.screen.table(("Change", "File", "Conflict"), rows)
    files = count(len(done.changes), "file") + (f" in {done.workspace}" if done.workspace else "")
    turns = count(len(done.removed_turns), "turn") if done.removed_turns else ""
    if done.undo_id:
        out.say(one_line(f"Changed {files}{turns and f' and removed {turns}'}."))
        again = f"agent-sidecar rewind {shlex.quote(session)} --undo {done.undo_id}"
        out.say(one_line(f"To undo: {again}"), "dim")
    elif dry_run:
        out.say(one_line(f"Would change {files}{turns and f' and remove {turns}'}."))
