"""Handlers for diffs."""

import agent_sidecar_protocol as wire

from ..context import Context
from . import on_worker


@on_worker(wire.GetDiff)
def get_diff(context: Context, params: wire.GetDiff) -> wire.Diff:
    from ...rewind import diffs

    return diffs.diff(context.storage, params)


@on_worker(wire.ReadDiffFile)
def read_diff_file(context: Context, params: wire.ReadDiffFile) -> wire.FileEditContent | None:
    from ...rewind import diffs

    return diffs.read_file(context.storage, params)
