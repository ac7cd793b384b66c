"""Several calls on one session as one."""

from collections.abc import Iterable
from typing import Any

import attrs

from ..converter import unstructure_checked
from ..table import Call, Json, SessionRef, Write

__all__ = ["Batch", "BatchedCall"]


@attrs.frozen(kw_only=True)
class BatchedCall:
    """`params` may leave out `session`. In Python, an ordinary call object can take its place."""

    method: str
    params: dict[str, Json] = attrs.Factory(dict)


def _batched(calls: Iterable[Call[Any] | BatchedCall]) -> list[BatchedCall]:
    return [
        BatchedCall(method=call.method, params=unstructure_checked(call))
        if isinstance(call, Call)
        else call
        for call in calls
    ]


@attrs.frozen(kw_only=True)
class Batch(Write[list[Json]]):
    """Runs calls on one open session in one transaction, and gives their results in order.

    Each call sees what the earlier ones wrote. If one fails, none takes effect: the batch gets that
    call's error, with its place as `data.index`. A method that reaches beyond the session's own
    database is `invalidParams`. [Protocol](protocol.md#batches) says which can take part.
    """

    method = "session/batch"
    surface = "core"

    session: SessionRef
    calls: list[BatchedCall] = attrs.field(converter=_batched)
