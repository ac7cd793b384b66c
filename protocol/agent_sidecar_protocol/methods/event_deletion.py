"""Deleting single events, for a framework that takes back less than a turn."""

import attrs

from ..table import SessionRef, Write

__all__ = ["DeleteEvents"]


@attrs.frozen(kw_only=True)
class DeleteEvents(Write[None]):
    """Deletes the events with these numbers for good, all or none. A missing one is a `conflict`.

    A turn that loses its last event goes too, unless it has a checkpoint, an edit or data.
    """

    method = "event/delete"
    surface = "core"

    session: SessionRef
    sequences: list[int]
