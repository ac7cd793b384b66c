"""Waiting for writes to settle, and hearing of those that failed."""

import attrs

from ..table import Notice, Read, SessionRef

__all__ = ["Idle", "WhenIdle", "WriteFailed"]


@attrs.frozen(kw_only=True)
class WriteFailed(Notice):
    """A write that was sent as a notification failed, and changed nothing.

    `call` is that write's method; `code`, `kind` and `message` are the error it would have got.
    """

    method = "sidecar/writeFailed"
    surface = "core"

    call: str
    session: str | None = None
    code: int
    kind: str
    message: str


@attrs.frozen(kw_only=True)
class Idle:
    """The first 1,000 failures since the last report; `omitted` counts the rest."""

    failures: list[WriteFailed]
    omitted: int = 0


@attrs.frozen(kw_only=True)
class WhenIdle(Read[Idle]):
    """Answers once everything sent before it has settled, on one session or on all.

    It lists the writes that were sent as notifications and failed. Each is listed once.
    """

    method = "sidecar/whenIdle"
    surface = "core"

    session: SessionRef | None = None
