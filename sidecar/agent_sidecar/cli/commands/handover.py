"""`agent-sidecar resume`: going on with a conversation in any agent."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import NoReturn

import click

from ...handover import MAX_BYTES, TOOLS
from ...support import programs
from .._command import Calls, command
from .._lookup import exists, find_optional_turn, open_session
from .._output import Output
from .._text import one_line

_LEAST_BYTES = 2000


@command()
@click.argument("session", required=False)
@click.argument("turn", required=False)
@click.option("--in", "tool", type=click.Choice(TOOLS), help="Default: the session's own agent.")
@click.option("--before", is_flag=True, help="Go on from the start of TURN, not from its end.")
@click.option(
    "--max-bytes",
    type=click.IntRange(min=_LEAST_BYTES),
    default=MAX_BYTES,
    show_default=True,
    metavar="N",
    help="Cut a longer conversation to this size.",
)
@click.option("--run", is_flag=True, help="Start the agent.")
def resume(
    sidecar: Calls,
    out: Output,
    session: str | None,
    turn: str | None,
    tool: str | None,
    before: bool,
    max_bytes: int,
    run: bool,
) -> None:
    """Write a conversation as a new session of an agent.

    It goes through TURN, by default to the end. The session itself and your files stay as they are.

    Example: agent-sidecar resume last @3 --in codex --run
    """
    from ...handover.resuming import hand_over

    if before and turn is None:
        raise click.UsageError("--before needs a TURN")
    if session in TOOLS and tool is None and not exists(sidecar, session):
        raise click.UsageError(f"to go on in that agent, type `--in {session}`")
    context, session = click.get_current_context(), open_session(sidecar, session)
    done = hand_over(
        context.params["data_dir"],
        session,
        turn=find_optional_turn(sidecar, session, turn),
        before=before,
        tool=tool,
        max_bytes=max_bytes,
    )
    change_folder = f"cd {shlex.quote(str(done.folder))} && " * (done.folder != Path.cwd())

    def draw() -> None:
        out.say(f"Wrote the {done.tool} session {done.session}.")
        if not run:  # not on the screen, which would wrap a line that is to be copied
            click.echo(one_line(f"To go on: {change_folder}{shlex.join(done.command)}"))

    out.result({"tool": done.tool, "session": done.session, "command": done.command}, draw)
    for what in done.left_out:
        out.warn(f"left out: {what}")
    if run:
        if (program := shutil.which(done.command[0])) is None:
            raise click.ClickException(
                f"{done.command[0]} is not on the PATH. Once it is, go on with:"
                f" {change_folder}{shlex.join(done.command)}"
            )
        # By then this process holds no session open.
        context.call_on_close(partial(_become, os.path.abspath(program), done.command, done.folder))
    elif change_folder and out.as_json:
        out.warn(f"run the command in {done.folder}")


def _become(program: str, arguments: list[str], folder: Path) -> NoReturn:
    """The agent takes this process's place, and so its terminal and its signals."""
    os.chdir(folder)
    os.environ["PWD"] = str(folder)
    sys.stdout.flush()
    if sys.platform == "win32":  # where `exec` gives the console back to the shell at once
        signal.signal(signal.SIGINT, lambda *_: None)
        sys.exit(subprocess.call(programs.command_line([program, *arguments[1:]])))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that is inherited
    os.execv(program, arguments)
