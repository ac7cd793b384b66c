"""The handler for usage."""

import agent_sidecar_protocol as wire

from ...history import usage
from ...store.database import Database
from . import in_transaction


@in_transaction(wire.GetUsage, slow=True)
def get_usage(db: Database, params: wire.GetUsage) -> wire.SessionUsage:
    return usage.totals(db)
