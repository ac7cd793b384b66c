"""What every rule gives back."""

from typing import NamedTuple


class Found(NamedTuple):
    """A secret is `text[start:end]`. Its `kind` is a few words for a person to read."""

    start: int
    end: int
    kind: str
