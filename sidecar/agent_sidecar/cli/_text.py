"""Stored values as words for a person."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from itertools import pairwise, takewhile
from pathlib import Path

from ..support.printable import printable as printable

_SDK_ID = re.compile(r"(?:/|%2Fagent-)([0-9a-f-]{16,})$")
_LONGEST_WHOLE_ID = 20
_SHORTEST_PREFIX = 8


def one_line(text: str | None) -> str:
    return re.sub(r"\s*[\n\t]\s*", " ", printable(text or ""))


def words(name: str) -> str:
    """A name from the wire, such as `tooLarge`, as `too large`."""
    return re.sub(r"(?=[A-Z])", " ", name).lower()


def when(milliseconds: int) -> str:
    try:
        return f"{datetime.fromtimestamp(milliseconds / 1000):%Y-%m-%d %H:%M}"
    except (OverflowError, OSError, ValueError):  # an imported file may hold any number
        return "?"


def folder_name(path: str | None) -> str:
    return Path(path or "").name


def own_id(session: str) -> str:
    """An SDK's own id for a session, which its adapter puts at the end of a path."""
    found = _SDK_ID.search(session)
    return found[1] if found else session


def short_ids(ids: Iterable[str]) -> dict[str, str]:
    """For each long id, a prefix of it or of the SDK's own that tells it from the others."""
    names = {one: own_id(one) for one in ids}
    uses = Counter(names.values())
    names = {one: name if uses[name] == 1 else one for one, name in names.items()}
    ordered = sorted(names.values())
    lengths = {one: len(one) if len(one) <= _LONGEST_WHOLE_ID else 0 for one in ordered}
    for pair in pairwise(ordered):
        shared = sum(takewhile(bool, map(str.__eq__, *pair)))
        for one in pair:
            lengths[one] = max(lengths[one], shared + 1)
    return {one: name[: max(lengths[name], _SHORTEST_PREFIX)] for one, name in names.items()}
