"""Finding a secret in the data directory, and erasing it."""

import attrs

from ..table import Write

__all__ = ["EraseText", "Erased", "Occurrence"]


@attrs.frozen(kw_only=True)
class Occurrence:
    """`what` says, for a person, what holds the text at `path`, and `count` how many of those do.

    In a scan, `secret` is the masked text and its kind. In `remaining`, `reason` says why it stays.
    """

    path: str
    what: str
    count: int = 1
    session: str | None = None
    secret: str | None = None
    reason: str | None = None


@attrs.frozen(kw_only=True)
class Erased:
    """`found` is where the text was in the data directory.

    `remaining` is what still holds it, or could not be checked. Only if that is empty is it gone.
    """

    found: list[Occurrence]
    remaining: list[Occurrence]


@attrs.frozen(kw_only=True)
class EraseText(Write[Erased]):
    """Removes `text` from the whole data directory for good, and then checks that it is gone.

    Conversation gets the marker `[ERASED]`. A file's content that holds the text is dropped, never
    altered. Later imports leave it out. The text needs at least 8 characters, and is never stored.
    With `scan` in place of `text`, it lists what looks like a secret and changes nothing.
    """

    method = "storage/erase"
    surface = "core"

    text: str | None = attrs.field(default=None, repr=False)
    scan: bool = False
    dry_run: bool = False
    work_done_token: int | str | None = None
