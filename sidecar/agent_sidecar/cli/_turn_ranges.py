"""Some turns of a session, as people type them: `@3`, `@3..@5`, `@3..`, `..@5` or `@3:120`."""

from typing import NamedTuple

import click

import agent_sidecar_protocol as wire

from ..showing import places
from ._command import Calls
from ._lookup import find_turn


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
    elif typed.startswith("@") and (place := places.parse(typed)):
        first, last, event = place
        if first or event is None:  # only a hit's place may lie before the first turn
            first, last = number(f"@{first}"), number(f"@{last}")
    elif ".." in typed:
        start, _, end = typed.partition("..")
        first, last = number(start or "@1"), number(end) if end else len(ids)
    else:
        first = last = number(typed)
    if last < first:
        raise click.UsageError(f"turn @{first} comes after turn @{last}")
    return Chosen(range(first, last + 1), ids[max(first - 1, 0) : last], event)
