"""Finding the session, turn or other thing that a person named by the start of its id."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

import click

import agent_sidecar_protocol as wire
from agent_sidecar_protocol.limits import MAX_PAGE_SIZE

from ..support.wording import count
from ._command import Calls
from ._output import Output
from ._text import one_line, own_id, short_ids

LAST = "last"

_MOST_CANDIDATES = 10
_MOST_PREFIXES = 30
"""For more, it is quicker to list every session than to ask for each prefix."""
_PAGE = 20
_NUMBER = re.compile(r"@([0-9]{1,9})")
_UNREADABLE = (wire.ErrorKind.CORRUPT, wire.ErrorKind.FOREIGN_FORMAT, wire.ErrorKind.NEWER_FORMAT)


def pick(noun: str, prefix: str, labels: Mapping[str, str | None], cure: str = "") -> str:
    """The one id in `labels` that is `prefix`, or else starts with it, or whose SDK's id does."""
    if prefix in labels:
        return prefix
    found = [one for one in labels if prefix and one.startswith(prefix)]
    if not found and prefix != prefix.lower():  # an imported id is its tool's, in lower case
        found = [one for one in labels if one.startswith(prefix.lower())]
    if not found and prefix:
        found = [one for one in labels if own_id(one).startswith(prefix.lower())]
    if not found:
        raise click.ClickException(f"no {noun} has an id that starts with {prefix!r}{cure}")
    if len(found) == 1:
        return found[0]
    lines = [f"{one_line(one)}  {one_line(labels[one]):.60}".rstrip() for one in found]
    if len(lines) > _MOST_CANDIDATES:
        lines[_MOST_CANDIDATES:] = [f"and {len(lines) - _MOST_CANDIDATES:,} more"]
    heading = f"{prefix!r} could be any of {count(len(found), noun)}:"
    raise click.ClickException("\n  ".join([heading, *lines]))


def exists(sidecar: Calls, session: str) -> bool:
    try:
        return sidecar.call(wire.GetSessionInfo(session=session)) is not None
    except wire.SidecarError as error:
        if error.kind not in _UNREADABLE:
            raise
        return True


def pages(
    sidecar: Calls,
    cwd: str | None,
    size: int,
    *,
    hide_empty: bool = False,
    prefix: str | None = None,
) -> Iterator[wire.SessionPage]:
    cursor = None
    while True:
        page = sidecar.call(
            wire.ListSessions(
                cwd=cwd, limit=size, cursor=cursor, hide_empty=hide_empty, prefix=prefix
            )
        )
        yield page
        if (cursor := page.next_cursor) is None:
            return


def recent_here(sidecar: Calls) -> list[wire.SessionInfo]:
    """The top-level sessions of this folder and of those above it in its project, newest first.

    A fork is listed under its source, so it comes after all others, unless an agent works in it.
    """
    here, home = Path.cwd(), Path.home().resolve()
    found: list[wire.SessionInfo] = []
    for folder in (here, *here.parents):
        if folder != here and home.is_relative_to(folder):
            break
        listed = (
            one
            for page in pages(sidecar, str(folder), _PAGE, hide_empty=True)
            for one in page.sessions
        )
        found += islice((one for one in listed if one.kind != "child"), _PAGE)
        if os.path.lexists(folder / ".git"):
            break
    return sorted(found, key=lambda one: (_is_copy(one), -(one.active_at or one.updated_at)))


def _is_copy(info: wire.SessionInfo) -> bool:
    """One that `fork` made, or one that `resume` wrote and in which nothing has happened since."""
    is_agents = info.session.endswith(f".{info.host}")
    return info.kind == "fork" and (not is_agents or info.active_at == info.created_at)


def latest_here(sidecar: Calls) -> wire.SessionInfo | None:
    return next(iter(recent_here(sidecar)), None)


def find_session(sidecar: Calls, typed: str | None) -> str:
    """None and `last` stand for this folder's latest, unless a session has that very id."""
    if typed is not None and exists(sidecar, typed):
        return wire.session_id(typed)
    if typed is None or typed == LAST:
        if latest := latest_here(sidecar):
            return latest.session
        raise click.ClickException(
            f"no session has run in {Path.cwd()}: name one, or have your agent's sessions captured"
            " with `agent-sidecar enable`. If they should be, see `agent-sidecar status`."
        )
    if _NUMBER.fullmatch(typed):
        raise click.UsageError(_turn_for_session(typed))
    everything = pages(sidecar, None, MAX_PAGE_SIZE)
    titles = {info.session: info.title for page in everything for info in page.sessions}
    cure = f". `agent-sidecar list` shows the ids, and `{LAST}` is this folder's latest session."
    return pick("session", wire.session_id(typed), titles, cure)


def _turn_for_session(typed: str) -> str:
    """A command takes a turn as its second argument, with `--turn`, or not at all."""
    for param in click.get_current_context().command.params:
        if param.name == "turn":
            flag = "--turn " * isinstance(param, click.Option)
            return f"the session comes first: for a turn, type `{LAST} {flag}{typed}`"
    return f"{typed} is a turn, and this command takes a whole session, such as `{LAST}`"


def short_names(sidecar: Calls, sessions: Iterable[str]) -> dict[str, str]:
    """Enough of each id to tell it from every stored session, and not only from those shown."""
    ids = set(sessions)
    starts = {short_ids([one])[one] for one in ids}
    for prefix in starts if len(starts) <= _MOST_PREFIXES else [""]:
        for page in pages(sidecar, None, MAX_PAGE_SIZE, prefix=prefix):
            ids.update(one.session for one in page.sessions)
    return short_ids(ids)


def short_name(sidecar: Calls, session: str) -> str:
    """For a command that is to be typed."""
    return shlex.quote(short_names(sidecar, [session])[session])


def open_session(sidecar: Calls, typed: str | None) -> str:
    """It stays open until the command ends."""
    session = find_session(sidecar, typed)
    if sidecar.call(wire.OpenSession(session=session, create=False)) is None:
        raise click.ClickException(f"the session {session!r} has just been deleted")
    return session


def find_turn(sidecar: Calls, session: str, typed: str) -> str:
    """`@3` is the third turn. A whole event id names its turn too."""
    turns = sidecar.call(wire.ListTurns(session=session))
    ids = dict.fromkeys(turn.turn_id for turn in turns)
    if typed not in ids and (number := _NUMBER.fullmatch(typed)):
        if not 1 <= int(number[1]) <= len(turns):
            raise click.ClickException(
                f"there is no turn {typed}: the session has {count(len(turns), 'turn')}"
            )
        return turns[int(number[1]) - 1].turn_id
    # A program that was written before turns had numbers means an id.
    if (
        typed not in ids
        and sys.stdout.isatty()
        and _NUMBER.fullmatch(f"@{typed}")
        and 1 <= int(typed) <= len(turns)
    ):
        numbered = turns[int(typed) - 1].turn_id
        if other := next((one for one in ids if one.startswith(typed) and one != numbered), None):
            raise click.ClickException(
                f"{typed} could be turn @{typed} or the turn {one_line(other)}: type one of those"
            )
        return numbered
    if typed not in ids:
        typed = next((turn.turn_id for turn in turns if turn.event_id == typed), typed)
    return pick("turn", typed, ids)


def find_optional_turn(sidecar: Calls, session: str, typed: str | None) -> str | None:
    return None if typed is None else find_turn(sidecar, session, typed)


def with_turn_numbers(sidecar: Calls, session: str, warnings: list[str]) -> list[str]:
    """A method names turns by their ids, as a host knows them, and a person needs `@3`."""
    if not warnings or not (turns := sidecar.call(wire.ListTurns(session=session))):
        return warnings
    numbers = {turn.turn_id: f"@{number}" for number, turn in enumerate(turns, 1)}
    said = " ".join(warnings)
    ids = sorted((one for one in numbers if one and one in said), key=len, reverse=True)
    id = f"(?:{'|'.join(map(re.escape, ids))})(?![^ ,])"

    def numbered(found: re.Match[str]) -> str:
        return found[1] + re.sub(id, lambda one: numbers[one[0]], found[2])

    named = re.compile(rf"\b(turns? )({id}(?:, {id})*)")
    return [named.sub(numbered, one) for one in warnings] if ids else warnings


def warn_of_unknown_tool(sidecar: Calls, out: Output, tool: str | None) -> None:
    """A host may have any name, so the known ones are those that the sessions have."""
    if not tool or sidecar.call(wire.ListSessions(tool=tool, limit=1)).sessions:
        return
    listed = (one for page in pages(sidecar, None, MAX_PAGE_SIZE) for one in page.sessions)
    known = ", ".join(sorted({one_line(one.host) for one in listed if one.host}))
    cure = f"--tool takes {known}" if known else "`agent-sidecar import` brings in your agents'"
    out.warn(f"no session is of the tool {tool!r}; {cure}")


def trash_titles(sidecar: Calls) -> dict[str, str | None]:
    return {one.session: one.title for one in reversed(sidecar.call(wire.ListTrash()))}
