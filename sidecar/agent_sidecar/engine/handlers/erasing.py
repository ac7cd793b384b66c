"""The handler that erases a secret."""

import agent_sidecar_protocol as wire

from ..context import Context
from . import on_worker


@on_worker(wire.EraseText)
def erase_text(context: Context, params: wire.EraseText) -> wire.Erased:
    from ...erasing import sweeping

    return sweeping.run(context.storage, context, params)
