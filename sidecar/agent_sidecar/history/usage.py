"""Totals of tokens and cost."""

from collections import Counter, defaultdict

from agent_sidecar_protocol import Event, ModelUsage, SessionUsage, TurnUsage, Usage

from ..store import events, summary, turns
from ..store.database import Database

KEYS = {
    "input_tokens": ("inputTokens", "promptTokens"),
    "output_tokens": ("outputTokens", "completionTokens"),
    "cache_read_tokens": ("cacheReadTokens",),
    "cache_write_tokens": ("cacheWriteTokens",),
    "cost": ("cost", "costUsd"),
}
"""The payload keys of each total. The first that holds a number counts."""

_LARGEST = 1e12  # no real figure comes near it, and sums of such stay within 64 bits


class Tally:
    """The usage of one session, to which that of its subagents can be added."""

    def __init__(self, db: Database) -> None:
        self._turns = [turn.turn_id for turn in turns.list_all(db)]
        self._total: Counter[str] = Counter()
        self._by_turn: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
        self._by_model: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
        for event, model in spending(db):
            self._add(event, model, event.turn_id)

    def add_subagent(self, db: Database, turn_id: str | None) -> None:
        for event, model in spending(db):
            self._add(event, model, turn_id)

    def result(self, *, by_model: bool, warnings: list[str]) -> SessionUsage:
        spent_in = (turn for turn in self._turns if turn in self._by_turn)
        models = [ModelUsage(model=name, usage=_usage(one)) for name, one in self._by_model.items()]
        return SessionUsage(
            total=_usage(self._total),
            turns=[TurnUsage(turn_id=turn, usage=_usage(self._by_turn[turn])) for turn in spent_in],
            models=models if by_model else None,
            warnings=warnings or None,
        )

    def _add(self, event: Event, model: str | None, turn_id: str | None) -> None:
        amounts = amounts_of(event)
        for sums in (self._total, self._by_turn[turn_id], self._by_model[model]):
            sums.update(amounts)


def amounts_of(event: Event) -> dict[str, float]:
    return {name: _amount(event, keys) for name, keys in KEYS.items()}


def spending(db: Database) -> list[tuple[Event, str | None]]:
    """Each usage event, with its model."""
    default = summary.read(db).model
    named = ((event, events.field(event, "model")) for event in events.every(db, events.USAGE))
    return [(event, name if name and isinstance(name, str) else default) for event, name in named]


def _amount(event: Event, keys: tuple[str, ...]) -> float:
    values = (events.field(event, key) for key in keys)
    return next((v for v in values if type(v) in (int, float) and abs(v) < _LARGEST), 0)


def _usage(sums: Counter[str]) -> Usage:
    tokens = {name: round(sums[name]) for name in KEYS if name != "cost"}
    return Usage(**tokens, cost=round(float(sums["cost"]), 10))
