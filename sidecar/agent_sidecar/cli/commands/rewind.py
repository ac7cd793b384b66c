"""`agent-sidecar rewind`: going back to a turn, and undoing that."""

import os
import sys
from contextlib import suppress

import attrs
import click

import agent_sidecar_protocol as wire
from agent_sidecar_protocol.converter import from_wire

from ...history.message_text import message_text
from ...store import captures
from ...support.wording import count
from .._command import Calls, command
from .._lookup import LAST, find_optional_turn, open_session, pick, recent_here, short_name
from .._output import Output
from .._text import one_line
from .diff import warn_of_gaps, workspace_option

_Request = wire.Rewind | wire.UndoRewind

_MOST_TRIED = 5
_NOTHING_TO_DO = (wire.ErrorKind.TURN_NOT_FOUND, wire.ErrorKind.UNDO_NOT_FOUND)
_REASONS = {
    "changedSince": "changed since the session wrote it",
    "changedBetweenTurns": "changed between two turns",
    "otherSession": "changed by the session {session}",
    "noCheckpoint": "no checkpoint tells whether you or the agent changed it",
    "blocked": "something is in its way",
}


@command()
@click.argument("session", required=False)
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
    session: str | None,
    turn: str | None,
    before: bool,
    only: str | None,
    dry_run: bool,
    force: bool,
    undo: bool,
    workspace: str | None,
) -> None:
    """Take back the last turn's files, or go back to a turn.

    Alone, it takes back the files of the last turn that changed any, in this folder's latest
    session. Again, and it takes back the turn before. With TURN, files and conversation go back to
    that turn; a captured session's conversation is its agent's, and stays.

    Exits with 1 if a conflict stops it, or would.

    Example: agent-sidecar rewind last @3 --dry-run
    """
    if undo and (before or only or workspace):
        raise click.UsageError("--undo does not go with --before, --only or --workspace")
    if turn is None and (before or only == "conversation"):
        raise click.UsageError("give the TURN to go back to")
    is_latest = session in (None, LAST)
    # `SESSION --undo` takes the newest saved state, which may be that of an undo.
    steps = turn is None and (is_latest or not undo)
    session = open_session(sidecar, session)
    request: _Request
    if undo:
        undo_id = None if steps else _find_undo(sidecar, session, turn)
        request = wire.UndoRewind(session=session, undo_id=undo_id, dry_run=dry_run, force=force)
    else:
        request = wire.Rewind(
            session=session,
            turn_id=find_optional_turn(sidecar, session, turn),
            at="start" if before else "end",
            workspace=workspace,
            files=only != "conversation",
            conversation=only != "files",
            dry_run=dry_run,
            force=force,
        )
    try:
        _carry_out(sidecar, out, request, steps=steps)
    except wire.SidecarError as error:
        if not steps or error.kind not in _NOTHING_TO_DO:
            raise
        way_on = _other_session(sidecar, request) if is_latest else ""
        name = short_name(sidecar, session)
        raise click.ClickException(f"{name}: {error.message}{way_on}") from None


def _other_session(sidecar: Calls, request: _Request) -> str:
    """A hint at another session of this folder for which the same command has work to do."""
    for other in recent_here(sidecar)[1:_MOST_TRIED]:
        with suppress(wire.SidecarError):
            sidecar.call(wire.OpenSession(session=other.session, create=False))
            sidecar.call(attrs.evolve(request, session=other.session, dry_run=True))
            flag = " --undo" * isinstance(request, wire.UndoRewind)
            name = short_name(sidecar, other.session)
            return f". For {other.title!r}: agent-sidecar rewind {name}{flag}"
    return ""


def _carry_out(sidecar: Calls, out: Output, request: _Request, *, steps: bool) -> None:
    session, dry_run, force = request.session, request.dry_run, request.force
    capture = _capture_of(sidecar, session)
    is_person = not out.as_json and sys.stdin.isatty()
    if asks := (steps or capture) and is_person and not dry_run and not force:
        request = _ask(sidecar, out, request)
    done = _attempt(sidecar, request)
    if not asks:
        out.result(done, lambda: _draw_changes(sidecar, out, session, done))
        warn_of_gaps(sidecar, out, session, done)
    if not out.as_json:
        _draw_outcome(out, done, dry_run=dry_run)
        if done.undo_id:
            words = _undo_words(sidecar, session, done, steps=steps, is_captured=bool(capture))
            out.hint(f"To undo: agent-sidecar rewind {words}")
    if capture and done.undo_id:
        _advise(sidecar, out, capture, request, done)
    _fail_if_stopped(
        done, force=request.force, undo=isinstance(request, wire.UndoRewind) and not steps
    )


def _capture_of(sidecar: Calls, session: str) -> captures.Capture | None:
    stored = sidecar.call(wire.GetMetadata(session=session, key=captures.KEY))
    return captures.parse(stored, session)


def _ask(sidecar: Calls, out: Output, request: _Request) -> _Request:
    """Show what would change. A yes stands for --force, over the conflicts that were shown."""
    preview = sidecar.call(attrs.evolve(request, dry_run=True))
    if preview.busy:
        raise click.ClickException(
            "the turn is still at work: stop it first, or if it is over use --force"
        )
    _draw_changes(sidecar, out, request.session, preview)
    warn_of_gaps(sidecar, out, request.session, preview)
    if preview.conflicts:
        out.say("The files with a conflict may hold your own work. They are saved first.", "yellow")
    question = f"Change {count(len(preview.changes), 'file')}?"
    if (preview.changes or preview.conflicts) and not click.confirm(question):
        raise click.ClickException("nothing was changed")
    if sidecar.call(attrs.evolve(request, dry_run=True)) != preview:
        raise click.ClickException("the files changed meanwhile, so nothing was: run it again")
    return attrs.evolve(request, force=bool(preview.conflicts))


def _fail_if_stopped(done: wire.Rewound, *, force: bool, undo: bool) -> None:
    blocked = any(conflict.reason == "blocked" for conflict in done.conflicts)
    if not done.undo_id and not force and (blocked if undo else done.conflicts):
        raise click.ClickException(
            f"{count(len(done.conflicts), 'conflict')}, so nothing was changed. "
            "--force goes on, and can be undone."
        )
    if blocked:
        raise click.ClickException("a file with something in its way is left as it is")
    if done.turn_id and done.undo_id and not done.changes:
        raise click.ClickException(
            "nothing of that turn was put back. Another `rewind` goes on to the turn before."
        )


def _find_undo(sidecar: Calls, session: str, typed: str | None) -> str:
    saved = sidecar.call(wire.ListUndos(session=session))
    if typed is not None:
        return pick("saved state", typed, {one.undo_id: one.description for one in saved})
    if not saved:
        raise click.ClickException("the session has no rewind to undo")
    return saved[0].undo_id


def _attempt(sidecar: Calls, request: _Request) -> wire.Rewound:
    """A refusal that lists its conflicts is shown as a dry run is."""
    try:
        return sidecar.call(request)
    except wire.SidecarError as error:
        if "conflicts" not in error.details:
            raise
        return from_wire({**error.details, "removedTurns": []}, wire.Rewound)


def _number(sidecar: Calls, session: str, turn_id: str) -> str:
    ids = [turn.turn_id for turn in sidecar.call(wire.ListTurns(session=session))]
    return f"@{ids.index(turn_id) + 1}" if turn_id in ids else turn_id


def _draw_changes(sidecar: Calls, out: Output, session: str, done: wire.Rewound) -> None:
    if done.turn_id:
        request = wire.ListEvents(
            session=session, turn_id=done.turn_id, types=["message"], limit=1, raw=True
        )
        prompt = "".join(f": {message_text(one)}" for one in sidecar.call(request).events)
        heading = (
            f"Turn {_number(sidecar, session, done.turn_id)} of {short_name(sidecar, session)}"
        )
        out.say(one_line(heading + prompt), "bold", cut=True)
    kinds = {change.path: change.kind for change in done.changes}
    reasons = {one.path: _REASONS[one.reason].format(session=one.session) for one in done.conflicts}
    rows = ((kinds.get(path), path, reasons.get(path)) for path in sorted({*kinds, *reasons}))
    out.screen.table(("Change", "File", "Conflict"), rows)


def _draw_outcome(out: Output, done: wire.Rewound, *, dry_run: bool) -> None:
    files = count(len(done.changes), "file") + (f" in {done.workspace}" if done.workspace else "")
    turns = count(len(done.removed_turns), "turn") if done.removed_turns else ""
    if done.undo_id:
        out.say(one_line(f"Changed {files}{turns and f' and removed {turns}'}."))
    elif dry_run:
        out.say(one_line(f"Would change {files}{turns and f' and remove {turns}'}."))


def _undo_words(
    sidecar: Calls, session: str, done: wire.Rewound, *, steps: bool, is_captured: bool
) -> str:
    """An undo that acts without asking gets its id, lest it be typed after a later rewind."""
    if steps and done.turn_id and done.workspace == os.getcwd():
        return "--undo"
    newest = f"{short_name(sidecar, session)} --undo"
    return newest if is_captured else f"{newest} {done.undo_id}"


def _advise(
    sidecar: Calls, out: Output, capture: captures.Capture, request: _Request, done: wire.Rewound
) -> None:
    """The agent's conversation is as it was."""
    # Only a hook tells the model, and only hooks name a transcript: the proxy does neither.
    if done.changes and not capture.transcript:
        out.warn("the model cannot be told of this, so say in your next prompt what was put back")
    if isinstance(request, wire.Rewind) and (turn := done.turn_id or request.turn_id):
        is_before = done.turn_id or request.at == "start"
        place = _number(sidecar, request.session, turn)
        if not (is_before and place == "@1"):
            session = short_name(sidecar, request.session)
            again = f"agent-sidecar resume {session} {place}{' --before' * bool(is_before)}"
            out.hint(f"To go back in the conversation too: {again}")
