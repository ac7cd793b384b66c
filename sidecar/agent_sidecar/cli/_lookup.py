"""Finding the session, turn or other thing that a person named by the start of its id."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import click

import agent_sidecar_protocol as wire
from agent_sidecar_protocol.limits import MAX_PAGE_SIZE

from ..support.wording import count
from ._command import Calls
from ._text import one_line, own_id

_MOST_CANDIDATES = 10
_UNREADABLE = (wire.ErrorKind.CORRUPT, wire.ErrorKind.FOREIGN_FORMAT, wire.ErrorKind.NEWER_FORMAT)


def pick(noun: str, prefix: str, labels: Mapping[str, str | None]) -> str:
    """The one id in `labels` that is `prefix`, or else starts with it, or whose SDK's id does."""
    if prefix in labels:
        return prefix
    found = [one for one in labels if prefix and one.startswith(prefix)]
    if not found and prefix != prefix.lower():  # an imported id is its tool's, in lower case
        found = [one for one in labels if one.startswith(prefix.lower())]
    if not found and prefix:
        found = [one for one in labels if own_id(one).startswith(prefix.lower())]
    if not found:
        raise click.ClickException(f"no {noun} has an id that starts with {prefix!r}")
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
    sidecar: Calls, cwd: str | None, size: int, *, hide_empty: bool = False
) -> Iterator[wire.SessionPage]:
    cursor = None
    while True:
        page = sidecar.call(
            wire.ListSessions(cwd=cwd, limit=size, cursor=cursor, hide_empty=hide_empty)
        )
        yield page
        if (cursor := page.next_cursor) is None:
            return


def find_session(sidecar: Calls, typed: str) -> str:
    if exists(sidecar, typed):
        return wire.session_id(typed)
    everything = pages(sidecar, None, MAX_PAGE_SIZE)
    titles = {info.session: info.title for page in everything for info in page.sessions}
    return pick("session", wire.session_id(typed), titles)


def open_session(sidecar: Calls, typed: str) -> str:
    """It stays open until the command ends."""
    session = find_session(sidecar, typed)
    if sidecar.call(wire.OpenSession(session=session, create=False)) is None:
        raise click.ClickException(f"the session {session!r} has just been deleted")
    return session


def find_turn(sidecar: Calls, session: str, typed: str) -> str:
    """A whole event id names its turn too."""
    turns = sidecar.call(wire.ListTurns(session=session))
    ids = dict.fromkeys(turn.turn_id for turn in turns)
    if typed not in ids:
        typed = next((turn.turn_id for turn in turns if turn.event_id == typed), typed)
    return pick("turn", typed, ids)


def find_optional_turn(sidecar: Calls, session: str, typed: str | None) -> str | None:
    return None if typed is None else find_turn(sidecar, session, typed)


def trash_titles(sidecar: Calls) -> dict[str, str | None]:
    return {one.session: one.title for one in reversed(sidecar.call(wire.ListTrash()))}
