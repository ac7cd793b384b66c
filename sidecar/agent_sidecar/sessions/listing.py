"""Describing stored sessions: one, or a page of them."""

import re
from collections.abc import Iterable

import attrs

from agent_sidecar_protocol import (
    ErrorKind,
    ListSessions,
    SessionInfo,
    SessionPage,
    SidecarError,
    UnreadableSession,
    disk_name,
)
from agent_sidecar_protocol.limits import MAX_PAGE_SIZE

from ..store import catalogue
from ..store.catalogue import Entry
from ..store.database import Database
from ..store.summary import Summary
from ..support import clock
from . import cataloguing, subagents
from .storage import Storage


def list_sessions(storage: Storage, request: ListSessions) -> SessionPage:
    after = None if request.cursor is None else _parse_cursor(request.cursor)
    limit = min(request.limit, MAX_PAGE_SIZE)

    def read(db: Database) -> SessionPage:
        found = catalogue.page(
            db,
            request.cwd,
            after,
            limit + 1,
            hide_empty=request.hide_empty,
            prefix=request.prefix,
            tool=request.tool,
            project=request.project,
            written=(request.after, request.before),
        )
        problems = catalogue.problems(db) if after is None else {}
        return SessionPage(
            sessions=describe(storage, found[:limit]),
            next_cursor=_cursor(found[limit - 1].summary) if len(found) > limit else None,
            unreadable=[UnreadableSession(folder=f, kind=kind) for f, kind in problems.items()],
        )

    return cataloguing.query(storage, read)


def info(storage: Storage, session: str) -> SessionInfo | None:
    if not storage.data_dir.exists(session):
        return None
    with storage.data_dir.reading(session) as found:
        entry = cataloguing.entry_of(*found)
    return describe(storage, [entry])[0]


def describe(storage: Storage, entries: Iterable[Entry]) -> list[SessionInfo]:
    live = storage.data_dir.presence.live_tokens()
    return [_info(storage, entry, running=entry.summary.owner in live) for entry in entries]


def _info(storage: Storage, entry: Entry, *, running: bool) -> SessionInfo:
    fields = attrs.asdict(entry.summary)
    del fields["owner"]
    for time_field in ("created_at", "updated_at"):
        fields[time_field] = clock.milliseconds(fields[time_field])
    fields["active_at"] = entry.active_at and clock.milliseconds(entry.active_at)
    interrupted = (
        entry.unfinished and not running and not subagents.is_abandoned(storage, entry.summary)
    )
    return SessionInfo(session=fields.pop("id"), running=running, interrupted=interrupted, **fields)


def _cursor(last: Summary) -> str:
    return f"{last.updated_at}:{disk_name(last.id)}"


def _parse_cursor(cursor: str) -> catalogue.Cursor:
    if not (parts := re.fullmatch(r"(-?[0-9]{1,18}):(.+)", cursor)):
        raise SidecarError(ErrorKind.INVALID_PARAMS, "params.cursor: expected a nextCursor")
    return int(parts[1]), parts[2]
