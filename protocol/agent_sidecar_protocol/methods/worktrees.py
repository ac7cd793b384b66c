"""A fork that has its own files."""

import attrs

from ..table import SessionRef, Write
from .checkpoints import LeftOut
from .sessions import Forked

__all__ = ["ForkWorktree", "ForkedWorktree"]


@attrs.frozen(kw_only=True)
class ForkedWorktree(Forked):
    """`folder` is the fork's workspace. `leftOut` and `warnings` say what was not put back."""

    folder: str
    sandbox_id: str
    left_out: list[LeftOut]
    warnings: list[str] = attrs.Factory(list)


@attrs.frozen(kw_only=True)
class ForkWorktree(Write[ForkedWorktree]):
    """Forks a session as `session/fork` does, and gives the fork a copy of its workspace.

    The copy is a `local` sandbox with the policy `keep`: a git worktree, where the workspace is
    a repository. The paths that the fork recorded follow it there. With `throughTurnId`, each file
    that later turns changed is put back in the copy, as a rewind with `force` would do it.

    The source's folder is never changed, and a failure leaves neither fork nor sandbox.
    """

    method = "session/forkWorktree"
    surface = "core"

    session: SessionRef
    new_session: SessionRef | None = None
    through_turn_id: str | None = None
    work_done_token: int | str | None = None
