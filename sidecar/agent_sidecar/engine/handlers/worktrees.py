"""The handler for a fork with its own files."""

import agent_sidecar_protocol as wire

from ...sessions.data_dir import new_id
from ..context import Context
from . import on_worker
from .sessions import source_and_fork


@on_worker(wire.ForkWorktree, queues=source_and_fork)
def fork_worktree(context: Context, params: wire.ForkWorktree) -> wire.ForkedWorktree:
    from ...rewind import worktrees

    new = context.protect(params.new_session or new_id())
    return worktrees.fork(
        context.storage,
        context.state.sandboxes,
        context,
        params.session,
        new,
        params.through_turn_id,
    )
