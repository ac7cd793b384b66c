"""What a process holds for its host, and the next must take up: opens, ownership, subscriptions."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from ..methods.changes import Subscribe, Unsubscribe
from ..methods.opening import CloseSession, OpenSession
from ..methods.restore import ClaimRestore, ClaimTurn
from ..methods.runs import OwnSession, PrepareRun, ReleaseSession
from ..methods.sessions import DeleteSession
from ..names import session_id
from ..table import Call
from ._connection import Connection, SidecarDied, log
from ._notified import Scope, scope_of

RENEWED_WRITES = (
    OpenSession,
    CloseSession,
    DeleteSession,
    PrepareRun,
    OwnSession,
    ReleaseSession,
    ClaimRestore,
    ClaimTurn,
)
"""The writes that change what is held."""


class RenewableState:
    """The opens, ownership and subscriptions that a restart renews."""

    def __init__(self) -> None:
        self._opens: Counter[str] = Counter()
        self._owned: set[str] = set()
        self._subscribed: set[Scope] = set()

    def record(self, call: Call[Any], result: Any) -> None:
        match call:
            case OpenSession() if result is not None:
                self._opens[result.session] += 1
            case PrepareRun():
                self._opens[result.session] += 1
                self._owned.add(result.session)
            case DeleteSession():
                del self._opens[session_id(call.session)]
                self._owned.discard(session_id(call.session))
            case OwnSession() | ClaimTurn():
                self._owned.add(session_id(call.session))
            case ClaimRestore():
                self._owned.add(session_id(call.session))
                self._owned.update(entry.session for entry in result.restore)
            case Subscribe():
                self._subscribed.add(scope_of(call))
            case _:
                self.let_go(call)

    def let_go(self, call: Call[Any]) -> None:
        """Count a call that gives something up. It counts even if the process died first."""
        match call:
            case CloseSession():
                self._count_close(str(scope_of(call)))
            case ReleaseSession():
                self._owned.discard(str(scope_of(call)))
            case Unsubscribe():
                self._subscribed.discard(scope_of(call))

    def renew(self, connection: Connection) -> None:
        """Take it all up in a new process. What that refuses is logged and forgotten."""
        opens = [OpenSession(session=session, create=False) for session in self._opens.elements()]
        for session in _refused(connection, opens):
            self._count_close(str(session))
        self._owned &= self._opens.keys()
        owns = [OwnSession(session=session) for session in self._owned]
        self._owned.difference_update(_refused(connection, owns))
        subscriptions = [Subscribe(session=scope) for scope in self._subscribed]
        self._subscribed.difference_update(_refused(connection, subscriptions))

    def _count_close(self, session: str) -> None:
        self._opens[session] -= 1
        if self._opens[session] <= 0:
            del self._opens[session]


def _refused(connection: Connection, calls: Sequence[Call[Any]]) -> list[Scope]:
    """Send the calls together, and give the session of each that came to nothing."""
    replies = [connection.ask(call.method, call) for call in calls]
    refused = []
    for call, reply in zip(calls, replies, strict=True):
        error = reply.exception()
        if isinstance(error, SidecarDied):
            raise error
        if error or (isinstance(call, OpenSession) and reply.result() is None):
            session = scope_of(call)
            log.warning("%s of %r was not renewed: %s", call.method, session, error or "it is gone")
            refused.append(session)
    return refused
