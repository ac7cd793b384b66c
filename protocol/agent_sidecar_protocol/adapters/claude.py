"""A `SessionStore` for `claude-agent-sdk`."""

import asyncio
import json
import uuid
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

from claude_agent_sdk import (
    SessionKey,
    SessionListSubkeysKey,
    SessionStore,
    SessionStoreEntry,
    SessionStoreListEntry,
    SessionSummaryEntry,
    fold_session_summary,
)

from .. import (
    AppendEvents,
    DeleteSession,
    GetMetadata,
    ListSessions,
    ListTurns,
    NewEvent,
    OpenSession,
    SetMetadata,
)
from .._content import text_of
from .._conversation import ToolCalls, TypedPayload, claude_reply, claude_results, message
from ..client import AsyncSidecar
from . import _items

__all__ = ["SidecarSessionStore"]

_SUMMARY = "claudeAgentSdk.summary"
_TITLE_LENGTH = 80


class SidecarSessionStore(SessionStore):
    """Keeps each transcript in the session `<prefix>/<project key>/<session id>[/<subpath>]`."""

    def __init__(self, sidecar: AsyncSidecar, *, prefix: str = "claude-sdk") -> None:
        self._sidecar = sidecar
        self._prefix = prefix
        self._writing = asyncio.Lock()
        self._calls = ToolCalls()

    async def append(self, key: SessionKey, entries: list[SessionStoreEntry]) -> None:
        """Store all of them or none. An entry whose `uuid` is already stored is passed over."""
        if not entries:
            return
        session = self._session(key)
        async with self._writing, _items.opened(self._sidecar, _opening(session, entries)):
            turns = await self._sidecar.call(ListTurns(session=session))
            events = _events(entries, turns[-1].turn_id if turns else None, self._calls)
            await self._sidecar.call(AppendEvents(session=session, events=events))
            if "subpath" not in key:
                await self._save_summary(key)

    async def load(self, key: SessionKey) -> list[SessionStoreEntry] | None:
        stored = await _items.read(self._sidecar, self._session(key))
        return [event.payload for event in stored] or None

    async def list_sessions(self, project_key: str) -> list[SessionStoreListEntry]:
        found = await self._under(project_key)
        return [{"session_id": name, "mtime": mtime} for name, mtime in found.items()]

    async def list_session_summaries(self, project_key: str) -> list[SessionSummaryEntry]:
        summaries: list[SessionSummaryEntry] = []
        for name, mtime in (await self._under(project_key)).items():
            key: SessionKey = {"project_key": project_key, "session_id": name}
            finding = OpenSession(session=self._session(key), create=False)
            async with _items.opened(self._sidecar, finding) as exists:
                if exists:
                    summary, _ = await self._summary(key)
                    summaries.append({**summary, "mtime": mtime})
        return summaries

    async def list_subkeys(self, key: SessionListSubkeysKey) -> list[str]:
        return sorted(await self._under(key["project_key"], key["session_id"]))

    async def delete(self, key: SessionKey) -> None:
        """Move a transcript to the trash, and with a main one those of its subagents."""
        async with self._writing:
            for subpath in [] if "subpath" in key else await self.list_subkeys(key):
                subagent = self._session({**key, "subpath": subpath})
                await self._sidecar.call(DeleteSession(session=subagent))
            await self._sidecar.call(DeleteSession(session=self._session(key)))

    def _session(self, key: SessionKey) -> str:
        subpath = [key["subpath"]] if "subpath" in key else []
        return self._path(key["project_key"], key["session_id"], *subpath)

    def _path(self, *parts: str) -> str:
        return "/".join(quote(part, safe="") for part in (self._prefix, *parts))

    async def _under(self, *parts: str) -> dict[str, int]:
        """The names one level below a path, with the time of each one's last write."""
        parent, found, cursor = self._path(*parts), {}, None
        while True:
            page = await self._sidecar.call(ListSessions(limit=1000, cursor=cursor))
            for info in page.sessions:
                path, _, name = info.session.rpartition("/")
                if path == parent:
                    found[unquote(name)] = info.updated_at
            if (cursor := page.next_cursor) is None:
                return found

    async def _summary(self, key: SessionKey) -> tuple[SessionSummaryEntry, int]:
        """An open session's summary, and the number of the last event in it.

        A crash or another process may have left the saved one behind, so later entries are added.
        """
        session = self._session(key)
        saved = await self._sidecar.call(GetMetadata(session=session, key=_SUMMARY))
        summary, through = json.loads(saved) if saved else (None, 0)
        later = await _items.read(self._sidecar, session, through)
        summary = fold_session_summary(summary, key, [event.payload for event in later])
        return summary, later[-1].sequence if later else through

    async def _save_summary(self, key: SessionKey) -> None:
        session = self._session(key)
        value = json.dumps(await self._summary(key))
        await self._sidecar.call(SetMetadata(session=session, key=_SUMMARY, value=value))


def _events(
    entries: list[SessionStoreEntry], turn_id: str | None, calls: ToolCalls
) -> list[NewEvent]:
    """Each prompt begins a turn."""
    events = []
    for entry in entries:
        meanings = _meanings(entry, calls)
        if _prompt(meanings) is not None:
            turn_id = entry.get("uuid") or str(uuid.uuid4())
        events += _items.events_of(entry, meanings, turn_id, entry.get("uuid"))
    return events


def _opening(session: str, entries: list[SessionStoreEntry]) -> OpenSession:
    """The first prompt gives a new session its title and folder."""
    for entry in entries:
        if prompt := _prompt(_meanings(entry, ToolCalls())):
            cwd = entry.get("cwd")
            title = " ".join(prompt.split())[:_TITLE_LENGTH]
            return OpenSession(
                session=session, title=title, cwd=cwd if isinstance(cwd, str) else None
            )
    return OpenSession(session=session)


def _prompt(meanings: list[TypedPayload]) -> str | None:
    match meanings:
        case [("message", {"role": "user", "content": str(text)})]:
            return text
    return None


def _meanings(entry: Mapping[str, Any], calls: ToolCalls) -> list[TypedPayload]:
    match entry:
        case {"isMeta": True}:
            return []
        case {"message": {"role": "assistant"} as reply}:
            return list(claude_reply(reply, calls, failed=bool(entry.get("isApiErrorMessage"))))
        case {"message": {"role": str(role), "content": content}}:
            said = [message(role, text)] if (text := text_of(content)) else []
            return [*claude_results(content, calls), *said]
    return []
