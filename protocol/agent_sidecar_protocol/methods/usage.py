"""What a session's requests to models used."""

from typing import Literal

import attrs

from ..table import Path, Read, SessionRef, omitted_if_none

__all__ = [
    "GetUsage",
    "ModelUsage",
    "SessionUsage",
    "SumUsage",
    "TurnUsage",
    "Usage",
    "UsageGroup",
    "UsageSums",
]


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


@attrs.frozen(kw_only=True)
class UsageGroup:
    """`name` is a folder, a model or a day such as `2026-03-01`, and null where that is unknown.

    `cost` is null if no event gives one. `unpricedTokens` counts the tokens that it leaves out.
    """

    name: str | None = None
    sessions: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cost: float | None = None
    unpriced_tokens: int


@attrs.frozen(kw_only=True)
class UsageSums:
    """Days are in order, and other groups the largest first. `warnings` name what is left out."""

    groups: list[UsageGroup]
    total: UsageGroup
    warnings: list[str]


@attrs.frozen(kw_only=True)
class SumUsage(Read[UsageSums]):
    """Tokens and cost over every session of the data directory. Days are in local time.

    `cwd` keeps the sessions of a folder and those below it. `after` and `before` keep what was
    spent from the one up to the other, in milliseconds since 1970.
    """

    method = "session/sumUsage"
    surface = "core"

    by: Literal["project", "model", "day"] = "project"
    cwd: Path | None = None
    after: int | None = None
    before: int | None = None
