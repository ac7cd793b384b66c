"""One session's calls, as the scopes make them."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import agent_sidecar_protocol as wire

from ...table import Call
from .._connection import SidecarDied

R = TypeVar("R")


def new_id() -> str:
    return uuid.uuid4().hex


def event(type: str, payload: Mapping[str, Any], turn: str, id: str | None = None) -> wire.NewEvent:
    """It always has an id, so that it is safe to send again. Keys that hold None are left out."""
    given = {key: value for key, value in payload.items() if value is not None}
    return wire.NewEvent(type=type, payload=given, turn_id=turn, id=id or new_id())


class Log(NamedTuple):
    """`send_once` is the client's `call`."""

    send_once: Callable[[Call[Any]], Any]
    session: str
    workspace: Path | None

    def send(self, call: Call[R]) -> R:
        """For a call that is safe to repeat. If the sidecar dies, the next process gets it."""
        result: R
        try:
            result = self.send_once(call)
        except SidecarDied:
            result = self.send_once(call)
        return result

    def append(self, *events: wire.NewEvent) -> None:
        self.send(wire.AppendEvents(session=self.session, events=list(events)))

    def newest(self, *types: str) -> wire.Event | None:
        request = wire.ListEvents(
            session=self.session, types=list(types), newest_first=True, limit=1, raw=True
        )
        return next(iter(self.send(request).events), None)

    def history(self, format: wire.MessageFormat | None, max_bytes: int | None) -> wire.Messages:
        return self.send(wire.GetMessages(session=self.session, format=format, max_bytes=max_bytes))

    def checkpoint(self, turn: str, at: wire.TurnEdge) -> None:
        if self.workspace:
            self.send(
                wire.CreateCheckpoint(
                    session=self.session,
                    turn_id=turn,
                    workspace=str(self.workspace),
                    at=at,
                    store="private",
                )
            )

    def take_up(self) -> None:
        """Open and own a session that exists."""
        self.send(wire.OpenSession(session=self.session, create=False))
        self.own()

    def own(self) -> None:
        """Own the session, which has just been opened, or else close it again."""
        try:
            self.send(wire.OwnSession(session=self.session))
        except BaseException:
            self.close()
            raise

    def let_go(self) -> None:
        try:
            self.send(wire.ReleaseSession(session=self.session))
        finally:
            self.close()

    def close(self) -> None:
        try:
            self.send_once(wire.CloseSession(session=self.session))
        except SidecarDied:
            return  # the client counts the close all the same
