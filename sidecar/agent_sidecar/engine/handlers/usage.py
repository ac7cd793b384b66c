"""The handler for usage."""

import agent_sidecar_protocol as wire

from ...sessions import spending
from ..context import Context
from . import on_worker, session_or_subagents


@on_worker(wire.GetUsage, queues=session_or_subagents)
def get_usage(context: Context, params: wire.GetUsage) -> wire.SessionUsage:
    return spending.of_session(context.storage, params)


@on_worker(wire.SumUsage)
def sum_usage(context: Context, params: wire.SumUsage) -> wire.UsageSums:
    from ...sessions import usage_sums

    return usage_sums.sum_usage(context.storage, params)
