"""The handler for usage."""

import agent_sidecar_protocol as wire

from ...sessions import spending
from ..context import Context
from . import Queues, after_everything, on_worker


def _queues(params: wire.GetUsage) -> Queues:
    return after_everything(params) if params.subagents else (params.session, ())


@on_worker(wire.GetUsage, queues=_queues)
def get_usage(context: Context, params: wire.GetUsage) -> wire.SessionUsage:
    return spending.of_session(context.storage, params)


@on_worker(wire.SumUsage)
def sum_usage(context: Context, params: wire.SumUsage) -> wire.UsageSums:
    from ...sessions import usage_sums

    return usage_sums.sum_usage(context.storage, params)
