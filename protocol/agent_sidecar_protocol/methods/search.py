"""Searching every session of the data directory."""

from typing import Literal

import attrs

from ..table import Count, Read

__all__ = ["Hit", "SearchResult", "SearchSessions"]


@attrs.frozen(kw_only=True)
class Hit:
    """A session's best match. `snippet` is one line of plain text; `at` is milliseconds since 1970.

    `sequence` and `turnId` are those of a message.
    """

    session: str
    title: str | None = None
    cwd: str | None = None
    kind: Literal["title", "message", "path"]
    snippet: str
    sequence: int | None = None
    turn_id: str | None = None
    at: int


@attrs.frozen(kw_only=True)
class SearchResult:
    hits: list[Hit]


@attrs.frozen(kw_only=True)
class SearchSessions(Read[SearchResult]):
    """The sessions with a title, message or edited path that has every word, the best first.

    Any text is a valid query. Case and accents are ignored, words in double quotes must stand
    together, and a word of four letters or more also matches the start of a longer one. It finds
    all that was sent before it.

    `cwd` keeps the sessions of a folder and those below it. `file` keeps those that edited a path
    ending so, and needs no query. `after` and `before` bound the match's time, in milliseconds.
    """

    method = "session/search"
    surface = "core"

    query: str
    limit: Count = 20
    cwd: str | None = None
    file: str | None = None
    after: int | None = None
    before: int | None = None
    work_done_token: int | str | None = None
