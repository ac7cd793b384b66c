"""Local turns: entries of a chat that the host made itself and the agent never saw."""

import attrs

from ..table import Read, SessionRef, Write

__all__ = ["DeleteLocalTurns", "InsertLocalTurn", "ListLocalTurns", "LocalTurn"]


@attrs.frozen(kw_only=True)
class LocalTurn:
    """`anchorTurnId` names the turn that it follows. No field is checked against the turns."""

    turn_id: str
    chat_uri: str
    anchor_turn_id: str | None = None
    seq: int
    payload: str


@attrs.frozen(kw_only=True)
class InsertLocalTurn(Write[None]):
    """Stores a local turn, replacing one of the same `turnId`."""

    method = "localTurn/insert"
    surface = "vscode"

    session: SessionRef
    record: LocalTurn


@attrs.frozen(kw_only=True)
class ListLocalTurns(Read[list[LocalTurn]]):
    """Every local turn by `seq`, and in the order stored where that is equal."""

    method = "localTurn/list"
    surface = "vscode"

    session: SessionRef


@attrs.frozen(kw_only=True)
class DeleteLocalTurns(Write[None]):
    """Deletes local turns. Unknown ids are ignored."""

    method = "localTurn/delete"
    surface = "vscode"

    session: SessionRef
    turn_ids: list[str]
