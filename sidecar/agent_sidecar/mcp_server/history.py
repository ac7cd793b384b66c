"""What each tool answers. Text is redacted while it is whole, and only then cut."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path, PurePath
from typing import Any

import attrs

import agent_sidecar_protocol as wire

from ..engine.in_process import InProcess
from ..history.turn_state import call_id
from ..showing import calls, conversation, front, places, text
from ..showing.entries import Entry, short
from ..showing.values import decoded, redacted
from ..support.wording import count
from . import replies
from .scope import Refused, Scope

_SESSIONS_SEARCHED, _HITS_PER_SESSION, _EXCERPT = 6, 3, 300
_SESSIONS_CHANGING = _SESSIONS_LISTED = 20
_FIRST_MESSAGES = 20
_CALLS_BEFORE_A_RESULT = 50
_SPOKEN = ("content", "arguments", "output", "error")


class History:
    """Lives for one call, so that no session stays open between calls."""

    def __init__(self, sidecar: InProcess, scope: Scope) -> None:
        self._sidecar, self._scope = sidecar, scope

    def search(self, query: str, page: int) -> str:
        if not query.strip():
            raise Refused("the query is empty")
        skipped = (page - 1) * _SESSIONS_SEARCHED
        wanted = skipped + _SESSIONS_SEARCHED
        found = self._hits(
            wanted + 1, query=query, include_tool_use=True, hits_per_session=_HITS_PER_SESSION
        )
        blocks = []
        for hits in found[skipped:wanted]:
            if info := self._open(hits[0].session):
                lines = (f"  {self._hit_line(hit, query)}" for hit in hits if hit.kind != "title")
                blocks.append("\n".join([self._about(info), *lines]))
        if not blocks:
            return "Nothing more was found." if skipped else "Nothing was found. Try fewer words."
        shown = "\n\n".join(blocks)[: replies.PAGE_CHARACTERS]
        ending = (
            "To read around a hit, give history_read its session and its place, such as @3:120."
        )
        return replies.framed(shown, ending + replies.more(page, len(found) > wanted))

    def read(self, session: str, turns: str | None, full: bool, page: int | None) -> str:
        info = self._scope.find(self._sidecar, session)
        if not self._open(info.session):
            raise Refused("that session has just been deleted")
        total = len(self._sidecar.call(wire.ListTurns(session=info.session)))
        wanted, focus = (None, None) if turns is None else _parse_place(turns, total)
        entries = self._entries(info.session, wanted)
        heading = f"{self._about(info)}, {count(total, 'turn')}\n\n"
        pages = replies.pages_of(heading + text.render(entries, full=full, focus=focus))
        if page is None:
            at = next((n for n, entry in enumerate(entries) if entry.holds(focus)), 0)
            before = len(heading + text.render(entries[:at], full=full)) + 1
            page = _page_at(pages, before) if at else 1
        return replies.paged(pages, page)

    def sessions(self, page: int) -> str:
        found = [info for info in self._scope.sessions(self._sidecar) if info.kind != "child"]
        if not found:
            return "No session is recorded here."
        # A title is checked against its prompt, so only the sessions of this page are described.
        pages = [
            "\n".join(map(self._about, found[start : start + _SESSIONS_LISTED]))
            if number == page
            else ""
            for number, start in enumerate(range(0, len(found), _SESSIONS_LISTED), 1)
        ]
        return replies.paged([one[: replies.PAGE_CHARACTERS] for one in pages], page)

    def file_changes(self, path: str, page: int) -> str:
        if not PurePath(path).parts:
            raise Refused("the path is empty")
        found = self._hits(_SESSIONS_CHANGING + 1, query="", file=PurePath(path).as_posix())
        blocks = []
        for hits in found[:_SESSIONS_CHANGING]:
            if info := self._open(hits[0].session):
                blocks += [self._about(info), *self._changes(info, PurePath(path))]
        if not blocks:
            return "No edit of that file is recorded. What a shell command changed is not listed."
        if len(found) > _SESSIONS_CHANGING:
            blocks.append(
                f"Older sessions changed it too. These are the last {_SESSIONS_CHANGING}."
            )
        return replies.paged(replies.pages_of("\n\n".join(blocks)), page)

    def _hits(self, sessions: int, **params: Any) -> list[list[wire.Hit]]:
        """A list for each session, as many as asked for if the scope has them."""
        folder, limit = str(self._scope.folder) if self._scope.folder else None, sessions
        while True:
            request = wire.SearchSessions(cwd=folder, limit=limit, **params)
            hits = self._sidecar.call(request).hits
            found = [list(group) for _, group in groupby(hits, lambda hit: hit.session)]
            kept = [group for group in found if self._scope.holds(group[0].cwd)]
            if len(kept) >= sessions or len(found) < limit:
                return kept[:sessions]
            limit *= 4

    def _open(self, session: str) -> wire.SessionInfo | None:
        if self._sidecar.call(wire.OpenSession(session=session, create=False)) is None:
            return None
        return self._sidecar.call(wire.GetSessionInfo(session=session))

    def _about(self, info: wire.SessionInfo) -> str:
        """A title that cannot be checked for half a secret is left out."""
        title = ""
        with suppress(wire.SidecarError):
            if info.title and self._open(info.session):
                request = wire.ListEvents(
                    session=info.session, types=["message"], limit=_FIRST_MESSAGES, raw=True
                )
                title = front.redacted_title(info.title, self._sidecar.call(request).events)
        return replies.about(info, title)

    def _entries(self, session: str, turns: range | None) -> list[Entry]:
        return conversation.through_calls(self._sidecar.call, session, turns, redact=True)

    def _hit_line(self, hit: wire.Hit, query: str) -> str:
        """The index's own snippet will not do: it may hold a part of a secret without its start."""
        if hit.sequence is None:
            return f"edited: {replies.clean(hit.snippet)[:_EXCERPT]}"
        request = wire.ListEvents(session=hit.session, after=hit.sequence - 1, limit=1, raw=True)
        said = ""
        with suppress(RecursionError):
            for event in self._sidecar.call(request).events:
                said = self._said(hit, event)
        place = f"@{hit.turn_number or 0}:{hit.sequence}"
        return f"{place} {hit.kind}: {replies.clean(replies.excerpt(said, query, _EXCERPT))}"

    def _said(self, hit: wire.Hit, event: wire.Event) -> str:
        """An edit is quoted as it is shown, since only its file can tell what is a secret."""
        if not self._is_of_edit(hit.session, event):
            return " ".join(_strings(redacted(_spoken(event.payload))))
        turn = hit.turn_number or 0
        entries = self._entries(hit.session, range(turn, turn + 1))
        shown = [one for one in entries if one.holds(event.sequence) and one.diffs]
        return text.render([attrs.evolve(one, turn=0) for one in shown], full=True)

    def _is_of_edit(self, session: str, event: wire.Event) -> bool:
        if event.type not in ("tool_call", "tool_result"):
            return False
        request = wire.ListEvents(
            session=session,
            types=["tool_call"],
            before=event.sequence + 1,
            newest_first=True,
            limit=1 if event.type == "tool_call" else _CALLS_BEFORE_A_RESULT,
            raw=True,
        )
        own = (one for one in self._sidecar.call(request).events if call_id(one) == call_id(event))
        return any(calls.of_call(one.payload, "").diffs for one in own)

    def _changes(self, info: wire.SessionInfo, path: PurePath) -> Iterator[str]:
        """Each edit of the file, under the start of the prompt that led to it."""
        for turn, group in groupby(self._entries(info.session, None), lambda entry: entry.turn):
            entries = list(group)
            asked = next((entry.prose for entry in entries if entry.kind == "prompt"), "")
            for entry in entries:
                place = f"@{turn}:{entry.event}" if entry.event else f"@{turn}"
                failed = f" ({entry.status})" if entry.status else ""
                for diff in entry.diffs:
                    if Path(info.cwd or "", diff.path).parts[-len(path.parts) :] == path.parts:
                        heading = f"{place} {diff.heading}{failed}, for: {short(asked)}"
                        yield replies.clean("\n".join([heading, *diff.lines]))


def _parse_place(typed: str, total: int) -> tuple[range, int | None]:
    """The turns, and the event if one is named. Turn 0 is what precedes the first."""
    if not (place := places.parse(typed.strip())):
        raise Refused("turns must be a turn (@3), a range (@3-5) or a hit's place (@3:120)")
    first, last, event = place
    if first > total:
        raise Refused(f"there is no turn @{first}: the session has {count(total, 'turn')}")
    if last < first:
        raise Refused("the range of turns ends before it begins")
    return range(first, last + 1), event


def _page_at(pages: list[str], offset: int) -> int:
    for number, page in enumerate(pages, 1):
        if (offset := offset - len(page)) < 0:
            return number
    return len(pages)


def _spoken(payload: Any) -> Any:
    """A payload without its ids and other labels, if it has the usual fields."""
    if not isinstance(payload, dict):
        return payload
    return [decoded(payload[key]) for key in _SPOKEN if key in payload] or payload


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings([one for key, one in value.items() if key != "type"])
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
