"""Handlers for subscriptions."""

import agent_sidecar_protocol as wire

from ..context import Context
from . import on_worker


@on_worker(wire.Subscribe)
def subscribe(context: Context, params: wire.Subscribe) -> None:
    context.state.watcher.subscribe(params.session)


@on_worker(wire.Unsubscribe)
def unsubscribe(context: Context, params: wire.Unsubscribe) -> None:
    context.state.watcher.unsubscribe(params.session)
