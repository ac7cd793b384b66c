"""`agent-sidecar context` and `fork`: two ways to go on from a session."""

import attrs
import click

import agent_sidecar_protocol as wire

from ...history.handover_note import FEWEST_BYTES
from .. import _values
from .._command import Calls, command
from .._lookup import find_optional_turn, open_session, with_turn_numbers
from .._output import Output
from .._text import one_line, printable
from .diff import warn_of_gaps


@command()
@click.argument("session", required=False)
@click.argument("prompt", default="")
@click.option("--text", is_flag=True, help="Print the plain text in a pipe.")
@click.option(
    "--handover", is_flag=True, help="Give the task, summary, changed files and latest messages."
)
@click.option(
    "--max-size", type=_values.size, metavar="SIZE", help="Of the hand-over. Default: 16kB."
)
def context(
    sidecar: Calls,
    out: Output,
    session: str | None,
    prompt: str,
    text: bool,
    handover: bool,
    max_size: int | None,
) -> None:
    """Print a digest for a model to resume from.

    Secrets are redacted, and PROMPT follows the digest.

    Example: agent-sidecar context 3f2a "Now add tests" --text
    """
    if text and out.json_asked:
        raise click.UsageError("--text does not go with --json")
    if max_size is not None and not handover:
        raise click.UsageError("--max-size needs --handover")
    if max_size is not None and max_size < FEWEST_BYTES:
        raise click.UsageError(f"--max-size must be at least {FEWEST_BYTES:,} bytes")
    session = open_session(sidecar, session)
    if handover:
        request = wire.GetHandoverContext(session=session, prompt=prompt)
        sized = request if max_size is None else attrs.evolve(request, max_bytes=max_size)
        digest = sidecar.call(sized)
    else:
        digest = sidecar.call(wire.GetResumeContext(session=session, prompt=prompt))
    if text:
        click.echo(printable(digest.text))
    else:
        out.result(digest, lambda: out.say(digest.text or "The session has no history."))
    for warning in with_turn_numbers(sidecar, session, digest.warnings):
        out.warn(warning)


@command()
@click.argument("session", required=False)
@click.argument("turn", required=False)
@click.option("--as", "new_id", metavar="ID", help="The fork's id. Default: a fresh one.")
@click.option("--worktree", is_flag=True, help="Give the fork its own copy of the files.")
def fork(
    sidecar: Calls,
    out: Output,
    session: str | None,
    turn: str | None,
    new_id: str | None,
    worktree: bool,
) -> None:
    """Copy a session, whole or up to the end of TURN.

    Example: agent-sidecar fork 3f2a 91c0 --as second-try
    """
    session = open_session(sidecar, session)
    turn = find_optional_turn(sidecar, session, turn)
    made: wire.Forked
    if worktree:
        request = wire.ForkWorktree(session=session, new_session=new_id, through_turn_id=turn)
        made = own = sidecar.call(request)
        place = f" in {own.folder}"
        warn_of_gaps(sidecar, out, session, own)
    else:
        plain = wire.ForkSession(session=session, new_session=new_id, through_turn_id=turn)
        made, place = sidecar.call(plain), ""
    out.result(made, lambda: out.say(one_line(f"Forked {session} as {made.session}{place}")))
