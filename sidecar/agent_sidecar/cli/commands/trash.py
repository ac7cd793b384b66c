"""`agent-sidecar delete` and `undelete`."""

import shlex

import click

import agent_sidecar_protocol as wire

from .. import _copies
from .._command import Calls, command
from .._lookup import exists, find_session, pick, trash_titles
from .._output import Output
from .._text import one_line


@command()
@click.argument("session")
@click.option("--permanent", is_flag=True, help="Skip the trash. Takes a whole id, not a prefix.")
@click.option("--subagents", is_flag=True, help="Take its subagents too.")
@click.option("--force", is_flag=True, help="Do not ask, even where a file's only copy may go.")
def delete(
    sidecar: Calls, out: Output, session: str, permanent: bool, subagents: bool, force: bool
) -> None:
    """Move a session to the trash for seven days.

    It first names the files of which the session may hold the only copy.

    Example: agent-sidecar delete 3f2a
    """
    if exists(sidecar, session):
        session = wire.session_id(session)
    elif (session := wire.session_id(session)) in trash_titles(sidecar):
        if not permanent:  # typed twice, it must not take another session that starts the same
            raise click.ClickException(f"{session!r} is already in the trash")
    elif not permanent:
        session = find_session(sidecar, session)
    elif not sidecar.call(wire.ListCopies(session=session)):
        raise click.ClickException(
            f"no session has the id {session!r}; --permanent takes it whole, as `agent-sidecar"
            " show` prints it"
        )
    copies = sidecar.call(wire.ListCopies(session=session, subagents=subagents))
    going = [copy for copy in copies if permanent or copy.kind == "savedState"]
    _copies.name_and_ask(out, going, force=force or not permanent)
    sidecar.call(wire.DeleteSession(session=session, permanent=permanent, subagents=subagents))

    def draw() -> None:
        if permanent:
            out.say(one_line(f"Deleted {session} for good."))
        else:
            out.say(one_line(f"Moved {session} to the trash."))
            words = shlex.join([session, *["--subagents"] * subagents])
            out.say(one_line(f"To undo: agent-sidecar undelete {words}"), "dim")

    out.result({"session": session, "permanent": permanent}, draw)


@command()
@click.argument("session")
@click.option("--subagents", is_flag=True, help="Bring back its subagents too.")
def undelete(sidecar: Calls, out: Output, session: str, subagents: bool) -> None:
    """Bring a session back from the trash.

    `agent-sidecar list --trash` shows what is there.

    Example: agent-sidecar undelete 3f2a
    """
    session = pick("deleted session", session, trash_titles(sidecar))
    sidecar.call(wire.UndeleteSession(session=session, subagents=subagents))
    out.result({"session": session}, lambda: out.say(one_line(f"Brought back {session}.")))
