"""The handler for `sidecar/whenIdle`. The waiting is done by its place in the queue."""

import agent_sidecar_protocol as wire

from ..context import Context
from . import on_worker


@on_worker(wire.WhenIdle)
def when_idle(context: Context, params: wire.WhenIdle) -> wire.Idle:
    return context.state.failed_writes.take(params.session, context.number)
