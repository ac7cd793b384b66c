"""Turns, in the order they were first mentioned.

Every setter appends the turn if it is missing. An unknown id is never an error: reads give null
and deletions do nothing. A loose lookup takes the turn with that id, or else the earliest turn
with that event id.
"""

import attrs

from ..table import Read, SessionRef, Write

__all__ = [
    "CreateTurn",
    "DeleteAllTurns",
    "DeleteTurn",
    "DeleteTurnsAfter",
    "GetAllCheckpointRefs",
    "GetCheckpointRef",
    "GetEventId",
    "GetFirstEventId",
    "GetNextEventId",
    "GetPreviousCheckpointRef",
    "GetTurnData",
    "ListTurns",
    "RemapTurnIds",
    "SetCheckpointRef",
    "SetEventId",
    "SetTurnData",
    "TruncateFrom",
    "Turn",
]


@attrs.frozen(kw_only=True)
class Turn:
    turn_id: str
    event_id: str | None = None
    checkpoint_ref: str | None = None


@attrs.frozen(kw_only=True)
class CreateTurn(Write[None]):
    """Appends a turn. One that exists keeps its place."""

    method = "turn/create"
    surface = "vscode"

    session: SessionRef
    turn_id: str


@attrs.frozen(kw_only=True)
class ListTurns(Read[list[Turn]]):
    """Every turn, in order."""

    method = "turn/list"
    surface = "core"

    session: SessionRef


@attrs.frozen(kw_only=True)
class SetEventId(Write[None]):
    """Records the event that began a turn. The first write wins."""

    method = "turn/setEventId"
    surface = "vscode"

    session: SessionRef
    turn_id: str
    event_id: str


@attrs.frozen(kw_only=True)
class GetEventId(Read[str | None]):
    """The event that began a turn (loose lookup)."""

    method = "turn/getEventId"
    surface = "vscode"

    session: SessionRef
    turn_id: str


@attrs.frozen(kw_only=True)
class GetNextEventId(Read[str | None]):
    """The event id of the very next turn (loose lookup); null also if that turn has none."""

    method = "turn/getNextEventId"
    surface = "vscode"

    session: SessionRef
    turn_id: str


@attrs.frozen(kw_only=True)
class GetFirstEventId(Read[str | None]):
    """The event id of the very first turn; null also if that turn has none."""

    method = "turn/getFirstEventId"
    surface = "vscode"

    session: SessionRef


@attrs.frozen(kw_only=True)
class SetCheckpointRef(Write[None]):
    """Records a turn's checkpoint ref. The last write wins."""

    method = "turn/setCheckpointRef"
    surface = "vscode"

    session: SessionRef
    turn_id: str
    ref: str


@attrs.frozen(kw_only=True)
class GetCheckpointRef(Read[str | None]):
    """A turn's checkpoint ref (loose lookup)."""

    method = "turn/getCheckpointRef"
    surface = "vscode"

    session: SessionRef
    turn_id: str


@attrs.frozen(kw_only=True)
class GetPreviousCheckpointRef(Read[str | None]):
    """The ref of the nearest earlier turn that has one (loose lookup)."""

    method = "turn/getPreviousCheckpointRef"
    surface = "vscode"

    session: SessionRef
    turn_id: str


@attrs.frozen(kw_only=True)
class GetAllCheckpointRefs(Read[list[str]]):
    """Every checkpoint ref in turn order, duplicates included."""

    method = "turn/getAllCheckpointRefs"
    surface = "vscode"

    session: SessionRef


@attrs.frozen(kw_only=True)
class SetTurnData(Write[None]):
    """Stores a string under a key of a turn. It is deleted and forked with the turn."""

    method = "turn/setData"
    surface = "core"

    session: SessionRef
    turn_id: str
    key: str
    value: str


@attrs.frozen(kw_only=True)
class GetTurnData(Read[str | None]):
    """What `turn/setData` stored (loose lookup).

    An adopted session has VS Code's rows under `usage`, `delegation` and `transition`.
    """

    method = "turn/getData"
    surface = "core"

    session: SessionRef
    turn_id: str
    key: str


@attrs.frozen(kw_only=True)
class DeleteTurn(Write[None]):
    """Deletes a turn with its edits, data and events. Local turns stay, as in the next three."""

    method = "turn/delete"
    surface = "vscode"

    session: SessionRef
    turn_id: str


@attrs.frozen(kw_only=True)
class TruncateFrom(Write[None]):
    """Deletes a turn and all later ones.

    Here and in the next two, every event from the first one of a deleted turn on goes too, except
    a `tombstone` and the late events of a kept turn.
    """

    method = "turn/truncateFrom"
    surface = "vscode"

    session: SessionRef
    turn_id: str


@attrs.frozen(kw_only=True)
class DeleteTurnsAfter(Write[None]):
    """Deletes the turns after this one."""

    method = "turn/deleteAfter"
    surface = "vscode"

    session: SessionRef
    turn_id: str


@attrs.frozen(kw_only=True)
class DeleteAllTurns(Write[None]):
    """Deletes every turn."""

    method = "turn/deleteAll"
    surface = "vscode"

    session: SessionRef


@attrs.frozen(kw_only=True)
class RemapTurnIds(Write[None]):
    """Renames turns, and **deletes every turn and local turn that `mapping` leaves out**.

    All pairs apply at once, so swaps and chains work; anchors follow. Two turns given one id is a
    `conflict`. An empty mapping changes nothing.
    """

    method = "turn/remapIds"
    surface = "vscode"

    session: SessionRef
    mapping: dict[str, str]
