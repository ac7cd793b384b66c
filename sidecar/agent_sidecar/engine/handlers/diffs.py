"""Handlers for diffs."""

import agent_sidecar_protocol as wire

from ...rewind import diffs
from ..context import Context
from . import on_worker


@on_worker(wire.GetDiff)
def get_diff(context: Context, params: wire.GetDiff) -> wire.Diff:
    return diffs.diff(context.storage, params)


@on_worker(wire.ReadDiffFile)
def read_diff_file(context: Context, params: wire.ReadDiffFile) -> wire.FileEditContent | None:
    return diffs.read_file(context.storage, params)
