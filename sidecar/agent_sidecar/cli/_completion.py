"""The ids that a shell offers for a session or a turn. click speaks to bash, zsh and fish."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import click
from click.shell_completion import CompletionItem

import agent_sidecar_protocol as wire
from agent_sidecar_protocol.limits import MAX_PAGE_SIZE

from ..engine.in_process import InProcess
from . import _lookup
from ._command import Calls
from ._output import Output
from ._text import one_line

_MOST = 200
_LONGEST_LABEL = 60
# click's script for bash puts a word on the command line as it is, with no quotes.
_PLAIN_WORD = re.compile(r"[\w@%+./-]+")


def offer_ids(command: click.Command) -> None:
    """Have each SESSION and TURN of a command, and of those below it, completed."""
    for below in getattr(command, "commands", {}).values():
        offer_ids(below)
    for param in command.params:
        if param.name == "session":
            param.type = _Id("trash" if command.name == "undelete" else "session")
        elif param.name == "turn" or param.metavar == "TURN":
            param.type = _Id("turn")


class _Id(click.types.StringParamType):
    def __init__(self, kind: str) -> None:
        self._kind = kind

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        # An error would be printed into the line that is being typed.
        with suppress(Exception), InProcess(ctx.params.get("data_dir")) as engine:
            sidecar = Calls(engine.call, Output(as_json=True))
            found = (
                CompletionItem(word, help=one_line(label)[:_LONGEST_LABEL] or None)
                for word, label in self._choices(sidecar, ctx, incomplete)
                if word.startswith(incomplete) and _PLAIN_WORD.fullmatch(word)
            )
            return list(islice(found, _MOST))
        return []

    def _choices(
        self, sidecar: Calls, ctx: click.Context, start: str
    ) -> Iterator[tuple[str, str | None]]:
        if self._kind == "trash":
            yield from _lookup.trash_titles(sidecar).items()
        elif self._kind == "session":
            yield _lookup.LAST, "This folder's latest session"
            for page in _lookup.pages(sidecar, None, MAX_PAGE_SIZE, hide_empty=True):
                yield from ((info.session, info.title) for info in page.sessions)
        else:
            # While an option lacks its value, click leaves the arguments unassigned.
            named = next(iter(ctx.args), None) or ctx.params.get("session")
            session = _lookup.open_session(sidecar, named if isinstance(named, str) else None)
            turns = [turn.turn_id for turn in sidecar.call(wire.ListTurns(session=session))]
            yield from ((f"@{number}", turn) for number, turn in enumerate(turns, 1))
            if start:
                yield from ((turn, None) for turn in turns)
