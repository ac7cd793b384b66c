"""Totals of tokens and cost."""

from collections import Counter, defaultdict

from agent_sidecar_protocol import Event, SessionUsage, TurnUsage, Usage

from ..store import events, turns
from ..store.database import Database

# The payload keys of each total. The first that holds a number counts.
_KEYS = {
    "input_tokens": ("inputTokens", "promptTokens"),
    "output_tokens": ("outputTokens", "completionTokens"),
    "cache_read_tokens": ("cacheReadTokens",),
    "cache_write_tokens": ("cacheWriteTokens",),
    "cost": ("cost", "costUsd"),
}
_LARGEST = 1e12  # no real figure comes near it, and sums of such stay within 64 bits


def totals(db: Database) -> SessionUsage:
    total: Counter[str] = Counter()
    by_turn: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    for event in events.every(db, events.USAGE):
        amounts = {name: _amount(event, keys) for name, keys in _KEYS.items()}
        total.update(amounts)
        by_turn[event.turn_id].update(amounts)
    in_order = (turn.turn_id for turn in turns.list_all(db) if turn.turn_id in by_turn)
    return SessionUsage(
        total=_usage(total),
        turns=[TurnUsage(turn_id=turn, usage=_usage(by_turn[turn])) for turn in in_order],
    )


def _amount(event: Event, keys: tuple[str, ...]) -> float:
    values = (events.field(event, key) for key in keys)
    return next((v for v in values if type(v) in (int, float) and abs(v) < _LARGEST), 0)


def _usage(sums: Counter[str]) -> Usage:
    tokens = {name: round(sums[name]) for name in _KEYS if name != "cost"}
    return Usage(**tokens, cost=round(float(sums["cost"]), 10))
