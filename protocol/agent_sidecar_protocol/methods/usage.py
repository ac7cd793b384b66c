"""What a session's requests to models used."""

import attrs

from ..table import Read, SessionRef

__all__ = ["GetUsage", "SessionUsage", "TurnUsage", "Usage"]


@attrs.frozen(kw_only=True)
class Usage:
    """Sums over `provider_usage` events. `cost` is in the host's own unit."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float = 0.0


@attrs.frozen(kw_only=True)
class TurnUsage:
    turn_id: str
    usage: Usage


@attrs.frozen(kw_only=True)
class SessionUsage:
    """`total` includes the events that belong to no turn."""

    total: Usage
    turns: list[TurnUsage]


@attrs.frozen(kw_only=True)
class GetUsage(Read[SessionUsage]):
    """Tokens and cost, by turn and in all. A compaction hides none, and a fork starts with none."""

    method = "session/usage"
    surface = "core"

    session: SessionRef
