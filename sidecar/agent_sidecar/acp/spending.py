"""What each turn of a session used, from figures that every agent counts in its own way."""

from ..formats.jsonl import Record, number, part, parts, string

_COUNTS = {
    "inputTokens": "inputTokens",
    "outputTokens": "outputTokens",
    "cachedReadTokens": "cacheReadTokens",
    "cachedWriteTokens": "cacheWriteTokens",
}


class Spending:
    def __init__(self, *, is_new: bool, has_running_totals: bool) -> None:
        self._has_running_totals = has_running_totals
        self._model = ""
        self._totals: dict[str, float] = {}
        self._cost: float | None = None
        self._charged: float | None = 0 if is_new else None
        """The cost is the whole session's, so what a loaded one had cost before is unknown."""

    def note(self, news: Record) -> None:
        """Take the model and the cost from any update or answer that has them."""
        self._model = string(part(news, "models"), "currentModelId") or self._model
        for option in parts(news, "configOptions"):
            if option.get("category") == "model":
                self._model = string(option, "currentValue") or ""
        if (cost := part(news, "cost")).get("currency") == "USD":
            self._cost = number(cost, "amount")

    def of_turn(self, usage: Record) -> Record:
        """The payload of a `provider_usage`. Empty if nothing is known."""
        used = {ours: number(usage, theirs) for theirs, ours in _COUNTS.items()}
        # The protocol counts cached tokens as input. An agent that does not has a larger total.
        if number(usage, "totalTokens") == used["inputTokens"] + used["outputTokens"]:
            used["inputTokens"] -= used["cacheReadTokens"] + used["cacheWriteTokens"]
        if self._has_running_totals and usage:
            before, self._totals = self._totals, used
            used = {key: count - before.get(key, 0) for key, count in used.items()}
        if self._cost is not None and self._charged is not None:
            used = used | {"cost": self._cost - self._charged}
        if self._cost is not None:
            self._charged = self._cost
        spent: Record = {key: count for key, count in used.items() if count > 0}
        return spent | {"model": self._model} if spent and self._model else spent
