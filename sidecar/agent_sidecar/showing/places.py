"""A place in a session, as it is typed: `@3`, `@3-5`, `@3..@5` or a search hit's `@3:120`."""

import re
from typing import NamedTuple

_PLACE = re.compile(r"@?([0-9]{1,9})(?::([0-9]{1,18})|(?:-|\.\.)@?([0-9]{1,9}))?")


class Place(NamedTuple):
    first: int
    last: int
    event: int | None


def parse(typed: str) -> Place | None:
    """Whether the session has such turns is for the caller to check."""
    if not (found := _PLACE.fullmatch(typed)):
        return None
    return Place(int(found[1]), int(found[3] or found[1]), int(found[2]) if found[2] else None)
