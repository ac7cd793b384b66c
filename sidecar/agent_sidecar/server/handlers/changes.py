"""Handlers for subscriptions."""

import threading

import agent_sidecar_protocol as wire

from ...sessions.changes import Watcher
from ..context import Context
from . import on_worker

_starting = threading.Lock()


@on_worker(wire.Subscribe)
def subscribe(context: Context, params: wire.Subscribe) -> None:
    with _starting:
        context.host.watcher = context.host.watcher or Watcher(context.host, context.announce)
    context.host.watcher.subscribe(params.session)


@on_worker(wire.Unsubscribe)
def unsubscribe(context: Context, params: wire.Unsubscribe) -> None:
    if context.host.watcher:
        context.host.watcher.unsubscribe(params.session)
