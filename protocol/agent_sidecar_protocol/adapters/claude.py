"""A `SessionStore` for `claude-agent-sdk`."""

import asyncio
import dataclasses
import os
import re
from functools import partial
from typing import Any, cast
from urllib.parse import quote, unquote

from claude_agent_sdk import (
    ClaudeAgentOptions,
    HookMatcher,
    SessionKey,
    SessionListSubkeysKey,
    SessionStore,
    SessionStoreEntry,
    SessionStoreListEntry,
    SessionSummaryEntry,
)

from .. import (
    AppendEvents,
    Batch,
    Call,
    DeleteSession,
    GetSessionInfo,
    ListSessions,
    OpenSession,
    PrepareRun,
    SessionInfo,
    StoreFileEdit,
    UpdateSession,
)
from .._content import Block, string
from .._conversation import as_title
from ..client import AsyncSidecar
from . import _claude_log, _items
from ._claude_entries import Reader
from ._claude_hooks import Hooks

__all__ = ["SidecarSessionStore"]

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_HOOK_SECONDS = 600  # the first checkpoint of a large workspace may outlast the SDK's minute


class SidecarSessionStore(SessionStore):
    """Keeps each transcript in the session `<prefix>/<project key>/<session id>[/<subpath>]`."""

    def __init__(self, sidecar: AsyncSidecar, *, prefix: str = "claude-sdk") -> None:
        self._sidecar = sidecar
        self._prefix = prefix
        self._writing = asyncio.Lock()
        self._hooks = Hooks(sidecar, self._session, self._writing)

    def attach(
        self, options: ClaudeAgentOptions, *, workspace: str | os.PathLike[str] | None = None
    ) -> ClaudeAgentOptions:
        """A copy of `options` that uses this store, and puts each call on disk before it runs.

        With a `workspace`, each turn also gets a private checkpoint at its start and its end.
        """
        folder, hooks = _items.as_workspace(workspace), dict(options.hooks or {})
        before = HookMatcher(
            hooks=[partial(self._hooks.before_tool, folder)], timeout=_HOOK_SECONDS
        )
        hooks["PreToolUse"] = [before, *hooks.get("PreToolUse", [])]
        if folder:
            stop = HookMatcher(hooks=[partial(self._hooks.at_stop, folder)], timeout=_HOOK_SECONDS)
            hooks["Stop"] = [*hooks.get("Stop", []), stop]
        return dataclasses.replace(
            options, session_store=self, session_store_flush="eager", hooks=hooks
        )

    async def append(self, key: SessionKey, entries: list[SessionStoreEntry]) -> None:
        """Store all of them or none. An entry whose `uuid` is already stored is passed over."""
        if not entries:
            return
        batch = cast(list[Block], entries)
        async with self._writing:
            session = await self._session(key)
            async with _items.opened(self._sidecar, await self._opening(key, session, batch)):
                recent = await _claude_log.recent(self._sidecar, session, batch)
                reader = Reader(_own_id(key), recent)
                reader.read(batch, self._hooks.early_calls, await self._parents_turn_began(key))
                await self._write(session, reader)
                if cuts := await _claude_log.compactions(self._sidecar, session, batch):
                    await self._sidecar.call(AppendEvents(session=session, events=cuts))
                if "subpath" not in key:
                    await self._save_summary(key, session)
                await self._hooks.stored(key, session, batch, reader.events)

    async def load(self, key: SessionKey) -> list[SessionStoreEntry] | None:
        session = await self._session(key)
        async with _items.opened(
            self._sidecar, OpenSession(session=session, create=False)
        ) as found:
            stored = await _items.read(self._sidecar, session) if found else []
        return [event.payload for event in stored] or None

    async def list_sessions(self, project_key: str) -> list[SessionStoreListEntry]:
        found = await self._under(project_key)
        return [{"session_id": name, "mtime": info.updated_at} for name, info in found.items()]

    async def list_session_summaries(self, project_key: str) -> list[SessionSummaryEntry]:
        summaries: list[SessionSummaryEntry] = []
        for name, info in (await self._under(project_key)).items():
            key: SessionKey = {"project_key": project_key, "session_id": name}
            finding = OpenSession(session=info.session, create=False)
            async with _items.opened(self._sidecar, finding) as exists:
                if exists:
                    summary = await _claude_log.summary(self._sidecar, info.session, key)
                    summaries.append({**summary.entry, "mtime": info.updated_at})
        return summaries

    async def list_subkeys(self, key: SessionListSubkeysKey) -> list[str]:
        return sorted(await self._under(key["project_key"], key["session_id"]))

    async def delete(self, key: SessionKey) -> None:
        """Move a transcript to the trash, and with a main one those of its subagents."""
        async with self._writing:
            for subpath in [] if "subpath" in key else await self.list_subkeys(key):
                subagent = await self._session({**key, "subpath": subpath})
                await self._sidecar.call(DeleteSession(session=subagent))
            await self._sidecar.call(DeleteSession(session=await self._session(key)))

    async def _session(self, key: SessionKey) -> str:
        project, name = key["project_key"], key["session_id"]
        if "subpath" in key:
            return self._path(project, name, key["subpath"])
        info = await self._info(name) if _UUID.fullmatch(name) else None
        return (
            name if info and _is_bare_fork(info, self._path(project)) else self._path(project, name)
        )

    def _path(self, *parts: str) -> str:
        return "/".join(quote(part, safe="") for part in (self._prefix, *parts))

    async def _info(self, session: str) -> SessionInfo | None:
        return await self._sidecar.call(GetSessionInfo(session=session))

    async def _under(self, *parts: str) -> dict[str, SessionInfo]:
        """The sessions one level below a path, by their names there."""
        parent, found, cursor = self._path(*parts), {}, None
        prefix = None if len(parts) == 1 else f"{parent}/"  # a project's forks may have any id
        while True:
            page = await self._sidecar.call(ListSessions(limit=1000, cursor=cursor, prefix=prefix))
            for info in page.sessions:
                path, _, name = info.session.rpartition("/")
                if path == parent or _is_bare_fork(info, parent):
                    found[unquote(name)] = info
            if (cursor := page.next_cursor) is None:
                return found

    async def _opening(self, key: SessionKey, session: str, entries: list[Block]) -> OpenSession:
        """Opening records the title, folder and parent of a session that has none yet."""
        reader = Reader(_own_id(key))
        reader.read(entries)
        source = None
        if "subpath" in key:
            await self._make_child(key, session, entries)
        elif reader.forked_from:
            info = await self._info(await self._session({**key, "session_id": reader.forked_from}))
            source = info.session if info else None
        return OpenSession(
            session=session,
            title=as_title(reader.first_prompt or "") or None,
            cwd=next(filter(None, (string(entry, "cwd") for entry in entries)), None),
            forked_from=source,
        )

    async def _make_child(self, key: SessionKey, session: str, entries: list[Block]) -> None:
        if await self._info(session):
            return
        if parent := await self._info(await self._session(_main(key))):
            about = next((entry for entry in entries if entry.get("type") == "agent_metadata"), {})
            request = PrepareRun(
                new_session=session,
                calling_session=parent.session,
                agent=string(about, "agentType"),
                title=string(about, "description"),
                tool_call_id=string(about, "toolUseId"),
            )
            await _items.make_child(self._sidecar, request)

    async def _parents_turn_began(self, key: SessionKey) -> str:
        """A rewind takes a subagent's edit for the last turn's, and must not undo an older one."""
        if "subpath" not in key:
            return ""
        parent = await self._session(_main(key))
        async with _items.opened(self._sidecar, OpenSession(session=parent, create=False)) as found:
            return await _claude_log.last_turn_began(self._sidecar, parent) if found else ""

    async def _write(self, session: str, reader: Reader) -> None:
        calls: list[Call[Any]] = [AppendEvents(session=session, events=reader.events)]
        calls += (StoreFileEdit(session=session, edit=edit) for edit in reader.edits)
        if reader.model:
            calls.append(UpdateSession(session=session, model=reader.model))
        await self._sidecar.call(Batch(session=session, calls=calls))

    async def _save_summary(self, key: SessionKey, session: str) -> None:
        summary = await _claude_log.summary(self._sidecar, session, key)
        renaming = UpdateSession(session=session, title=summary.new_title)
        await self._sidecar.call(Batch(session=session, calls=[summary.saving, renaming]))


def _main(key: SessionKey) -> SessionKey:
    return {"project_key": key["project_key"], "session_id": key["session_id"]}


def _own_id(key: SessionKey) -> str | None:
    return None if "subpath" in key else key["session_id"]


def _is_bare_fork(info: SessionInfo, project: str) -> bool:
    """`session/fork` names a fork with a UUID by default, which serves as the SDK's id too."""
    is_of_project = (info.root or "").rpartition("/")[0] == project
    is_fork = info.kind == "fork" and info.depth == 0
    return is_fork and is_of_project and bool(_UUID.fullmatch(info.session))
