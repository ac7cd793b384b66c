"""What a session's requests to models used."""

import attrs

from ..table import Read, SessionRef, omitted_if_none

__all__ = ["GetUsage", "ModelUsage", "SessionUsage", "TurnUsage", "Usage"]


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
class ModelUsage:
    """`model` is the one that the events name, or else their session's."""

    model: str | None = None
    usage: Usage


@attrs.frozen(kw_only=True)
class SessionUsage:
    """`total` includes what belongs to no turn, and what was spent in turns that were rewound.

    `warnings` name the subagents that could not be counted.
    """

    total: Usage
    turns: list[TurnUsage]
    models: list[ModelUsage] | None = omitted_if_none()
    warnings: list[str] | None = omitted_if_none()


@attrs.frozen(kw_only=True)
class GetUsage(Read[SessionUsage]):
    """Tokens and cost, by turn and in all. A compaction hides none, and a fork starts with none.

    `byModel` adds `models`. With `subagents`, those at every depth count too, each in the turn
    that started it.
    """

    method = "session/usage"
    surface = "core"

    session: SessionRef
    by_model: bool = False
    subagents: bool = False
