"""Searching every session of the data directory."""

from typing import Literal

import attrs

from ..table import Count, Read, omitted_if_none

__all__ = ["Hit", "SearchResult", "SearchSessions"]


@attrs.frozen(kw_only=True)
class Hit:
    """A match. `snippet` is one line of plain text; `at` is milliseconds since 1970.

    `sequence` and `turnId` are those of the event that matched, which a title or path does not
    have. `turnNumber` counts from 1, and `place` joins it to the event's number, as in `@3:120`,
    or `@0:2` before any turn. A path's turn is that of its last edit.
    `tool` is the session's `host`. A `command` is one that a person typed, such as `/init`.
    """

    session: str
    title: str | None = None
    cwd: str | None = None
    kind: Literal["title", "message", "path", "command", "toolCall", "toolResult"]
    snippet: str
    sequence: int | None = None
    turn_id: str | None = None
    at: int
    turn_number: int | None = omitted_if_none()
    place: str | None = omitted_if_none()
    tool: str | None = omitted_if_none()


@attrs.frozen(kw_only=True)
class SearchResult:
    hits: list[Hit]


@attrs.frozen(kw_only=True)
class SearchSessions(Read[SearchResult]):
    """The sessions with a title, message or edited path that has every word, the best first.

    It finds all that was sent before it. `includeToolUse` adds hits of the kinds `command`,
    `toolCall` and `toolResult`. Conversation ranks above tool calls and their output, and of a long
    call or output only the start and the end are searched.

    Any text is a valid query. Case, accents and Unicode form are ignored, words in double quotes
    must stand together, and a word of four letters or more also matches the start of a longer one.
    The words inside an identifier count too.

    `limit` counts sessions, and each gives up to `hitsPerSession` hits in a row, its best first.

    `cwd` keeps the sessions of a folder and those below it, `project` those whose folder has that
    name, and `tool` those with that `host`. `file` keeps those that edited a path ending so.
    `after` and `before` bound the match's time, in milliseconds. With an empty query, each of these
    but `cwd` gives the newest matches.
    """

    method = "session/search"
    surface = "core"

    query: str
    limit: Count = 20
    cwd: str | None = None
    file: str | None = None
    after: int | None = None
    before: int | None = None
    tool: str | None = None
    project: str | None = None
    hits_per_session: Count = 1
    include_tool_use: bool = False
    work_done_token: int | str | None = None
