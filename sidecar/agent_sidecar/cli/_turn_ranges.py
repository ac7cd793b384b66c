"""Some turns of a session, as people type them: `@3`, `@3..@5`, `@3..`, `..@5` or `@3:120`."""

import re
from typing import NamedTuple

import click

import agent_sidecar_protocol as wire

from ._command import Calls
from ._lookup import find_turn

_PLACE = re.compile(r"(@[0-9]{1,9}):([0-9]{1,18})")
_NUMBERS = re.compile(r"@([0-9]{1,9})(?:-|\.\.)@?([0-9]{1,9})")


class Chosen(NamedTuple):
    numbers: range
    ids: list[str]
    event: int | None
    """The event that a search hit's place names."""


def choose(sidecar: Calls, session: str, typed: str) -> Chosen:
    ids = [turn.turn_id for turn in sidecar.call(wire.ListTurns(session=session))]

    def number(text: str) -> int:
        return ids.index(find_turn(sidecar, session, text)) + 1

    event = None
    if any(id.startswith(typed) for id in ids):  # an id may look like anything
        first = last = number(typed)
    elif place := _PLACE.fullmatch(typed):
        first = last = 0 if place[1] == "@0" else number(place[1])
        event = int(place[2])
    elif both := _NUMBERS.fullmatch(typed):
        first, last = number(f"@{both[1]}"), number(f"@{both[2]}")
    elif ".." in typed:
        start, _, end = typed.partition("..")
        first, last = number(start or "@1"), number(end) if end else len(ids)
    else:
        first = last = number(typed)
    if last < first:
        raise click.UsageError(f"turn @{first} comes after turn @{last}")
    return Chosen(range(first, last + 1), ids[max(first - 1, 0) : last], event)
