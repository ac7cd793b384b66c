"""The handler for search."""

import agent_sidecar_protocol as wire

from ...sessions import search
from ..context import Context
from . import on_worker


@on_worker(wire.SearchSessions)
def search_sessions(context: Context, params: wire.SearchSessions) -> wire.SearchResult:
    return search.search(context.storage, context, params)
