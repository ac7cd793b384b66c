"""The handler that runs several calls in one transaction."""

from typing import Any

import agent_sidecar_protocol as wire
from agent_sidecar_protocol import Call, ErrorKind, SidecarError, session_id
from agent_sidecar_protocol._index import CALLS
from agent_sidecar_protocol.converter import converter, from_wire
from agent_sidecar_protocol.table import call_named

from ...store.database import Database
from . import handler_for, in_transaction


def _may_be_slow(batch: wire.Batch) -> bool:
    """Only the methods are looked at, since the params are not yet checked."""
    methods = {batched.method for batched in batch.calls} & CALLS.keys()
    return any(handler_for(call_named(method)).slow for method in methods)


@in_transaction(wire.Batch, slow=_may_be_slow)
def run_batch(db: Database, batch: wire.Batch) -> list[Any]:
    results = []
    for index, batched in enumerate(batch.calls):
        try:
            call = _checked(batched, batch.session)
            result = handler_for(type(call)).function(db, call)
        except SidecarError as error:
            message = f"calls[{index}]: {error.message}"
            raise SidecarError(error.kind, message, **error.details | {"index": index}) from None
        results.append(None if result is None else converter.unstructure(result, call.result_type))
    return results


def _checked(batched: wire.BatchedCall, session: str) -> Call[Any]:
    if batched.method not in CALLS:
        raise _invalid(f"there is no method {batched.method[:100]!r}")
    cls = call_named(batched.method)
    if cls is wire.Batch:
        raise _invalid("a session/batch cannot hold another")
    if not handler_for(cls).transactional:
        raise _invalid(
            f"{cls.method} cannot be in a batch: it reaches beyond one session's database"
        )
    named = batched.params.get("session")
    call = from_wire(batched.params | {"session": session if named is None else named}, cls)
    if named is not None and session_id(named) != session:
        raise _invalid("params.session: expected the batch's own session")
    return call


def _invalid(message: str) -> SidecarError:
    return SidecarError(ErrorKind.INVALID_PARAMS, message)
