"""Preparing a run, and owning a session while its turns run.

A session has at most one owner: a live sidecar. Others may still read and write it.
"""

import attrs

from ..table import Read, SessionRef, Write
from .messages import ResumeContext
from .sessions import SessionInfo, UnreadableSession

__all__ = [
    "GetSessionTree",
    "OwnSession",
    "PrepareRun",
    "PreparedRun",
    "ReleaseSession",
    "SessionTree",
]


@attrs.frozen(kw_only=True)
class PreparedRun:
    """`context.text` is what to send to the model. A new session has no digest, only the prompt."""

    session: str
    data_dir: str
    created: bool
    info: SessionInfo
    context: ResumeContext


@attrs.frozen(kw_only=True)
class PrepareRun(Write[PreparedRun]):
    """Makes, resumes or forks a session, then opens and owns it. A refusal writes nothing.

    - By default the session is new, with the id `newSession` or a fresh one. With `callingSession`
      it is that session's child, and records `agent`, `taskId` and `toolCallId`.
    - With `callingSession`, `forkThread` names a session whose history the new child begins with,
      and `resumeThread` one of the caller's children, which is given a further task.
    - `resume` names a session to go on with. A child is `notResumable`.
    - `resumeLatest` takes the last written session of `cwd`, or with `anyCwd` or no `cwd` the last
      written of all. If there is none: `nothingToResume`. `resume` wins over it.
    - `fork` names a session to copy, as `session/fork` does. The digest is that session's.

    Ids are trimmed, and a blank one is absent. `title`, `cwd`, `model`, `provider` and `tag` are
    recorded on a new session or fork; a fork takes the rest from its parent.
    """

    method = "run/prepare"
    surface = "core"

    new_session: str | None = None
    resume: str | None = None
    resume_latest: bool = False
    any_cwd: bool = False
    fork: str | None = None
    through_turn_id: str | None = None
    calling_session: str | None = None
    agent: str | None = None
    task_id: str | None = None
    tool_call_id: str | None = None
    title: str | None = None
    cwd: str | None = None
    model: str | None = None
    provider: str | None = None
    tag: str | None = None
    prompt: str = ""
    fork_thread: str | None = None
    resume_thread: str | None = None


@attrs.frozen(kw_only=True)
class OwnSession(Write[None]):
    """Takes ownership of an open session, unless a live process has it: `alreadyClaimed`.

    For a host that goes on with its turn after restarting its sidecar.
    """

    method = "run/own"
    surface = "core"

    session: SessionRef


@attrs.frozen(kw_only=True)
class ReleaseSession(Write[None]):
    """Gives up this process's ownership of a session, if it has it. Exiting does so too.

    Each child that a claim took needs a release of its own.
    """

    method = "run/release"
    surface = "core"

    session: SessionRef


@attrs.frozen(kw_only=True)
class SessionTree:
    """Each session comes after its `parent`, and siblings in the order made."""

    sessions: list[SessionInfo]
    unreadable: list[UnreadableSession]


@attrs.frozen(kw_only=True)
class GetSessionTree(Read[SessionTree]):
    """A session, open or not, with its forks and children at every depth."""

    method = "session/tree"
    surface = "core"

    session: SessionRef
