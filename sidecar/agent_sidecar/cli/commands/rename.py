"""`agent-sidecar rename`: a title of the user's own."""

import click

import agent_sidecar_protocol as wire

from .._command import Calls, command
from .._lookup import open_session
from .._output import Output
from .._text import one_line


@command()
@click.argument("session")
@click.argument("title")
def rename(sidecar: Calls, out: Output, session: str, title: str) -> None:
    """Give a session a title, which later imports keep.

    Example: agent-sidecar rename last "Retry the uploads"
    """
    if not (title := title.strip()):
        raise click.UsageError("the title is empty")
    session = open_session(sidecar, session)
    sidecar.call(wire.UpdateSession(session=session, title=title))
    info = sidecar.call(wire.GetSessionInfo(session=session))
    out.result(info, lambda: out.say(one_line(f"Renamed {session} to {title}")))
