"""`agent-sidecar delete` and `undelete`."""

import shlex

import click

import agent_sidecar_protocol as wire

from .._command import Calls, command
from .._lookup import exists, find_session, pick, trash_titles
from .._output import Output
from .._text import one_line


@command()
@click.argument("session")
@click.option("--permanent", is_flag=True, help="Skip the trash. Takes a whole id, not a prefix.")
def delete(sidecar: Calls, out: Output, session: str, permanent: bool) -> None:
    """Move a session to the trash for seven days.

    Example: agent-sidecar delete 3f2a
    """
    if exists(sidecar, session):
        session = wire.session_id(session)
    elif (session := wire.session_id(session)) in trash_titles(sidecar):
        if not permanent:  # typed twice, it must not take another session that starts the same
            raise click.ClickException(f"{session!r} is already in the trash")
    elif permanent:
        raise click.ClickException(f"no session has the id {session!r}; --permanent takes it whole")
    else:
        session = find_session(sidecar, session)
    sidecar.call(wire.DeleteSession(session=session, permanent=permanent))

    def draw() -> None:
        if permanent:
            out.say(one_line(f"Deleted {session} for good."))
        else:
            out.say(one_line(f"Moved {session} to the trash."))
            out.say(one_line(f"To undo: agent-sidecar undelete {shlex.quote(session)}"), "dim")

    out.result({"session": session, "permanent": permanent}, draw)


@command()
@click.argument("session")
def undelete(sidecar: Calls, out: Output, session: str) -> None:
    """Bring a session back from the trash.

    `agent-sidecar list --trash` shows what is there.

    Example: agent-sidecar undelete 3f2a
    """
    session = pick("deleted session", session, trash_titles(sidecar))
    sidecar.call(wire.UndeleteSession(session=session))
    out.result({"session": session}, lambda: out.say(one_line(f"Brought back {session}.")))
