"""Hearing of writes, those of other sidecars included.

Notices come within about a quarter of a second, and one may stand for many writes.
"""

import attrs

from ..table import Notice, Read, SessionRef

__all__ = ["ListChanged", "SessionChanged", "Subscribe", "Unsubscribe"]


@attrs.frozen(kw_only=True)
class Subscribe(Read[None]):
    """Asks for `session/changed` on one session, or without `session` for `session/listChanged`.

    Every change after the reply is reported. The session need not be open, or exist yet.
    """

    method = "session/subscribe"
    surface = "core"

    session: SessionRef | None = None


@attrs.frozen(kw_only=True)
class Unsubscribe(Read[None]):
    """Ends a subscription, however often it was made."""

    method = "session/unsubscribe"
    surface = "core"

    session: SessionRef | None = None


@attrs.frozen(kw_only=True)
class SessionChanged(Notice):
    """The session was written, made or deleted, or its owner came or went.

    `rewound` says that a rewind, an undo or a checkout was among the changes, so that events and
    files which were read earlier may be gone.
    """

    method = "session/changed"
    surface = "core"

    session: str
    deleted: bool
    last_sequence: int
    rewound: bool = False


@attrs.frozen(kw_only=True)
class ListChanged(Notice):
    """The ids of the sessions that have changed or appeared, and of those that are gone."""

    method = "session/listChanged"
    surface = "core"

    changed: list[str]
    removed: list[str]
