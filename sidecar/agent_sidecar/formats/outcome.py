"""What came of importing a file, or many."""

from typing import Self

import attrs


@attrs.define(kw_only=True)
class Outcome:
    sessions: list[str] = attrs.Factory(list)
    warnings: list[str] = attrs.Factory(list)
    refused: list[str] = attrs.Factory(list)
    added_events: int = 0
    deleted: list[str] = attrs.Factory(list)
    """The sessions that were passed over because the user has deleted them."""
    orphans: list[str] = attrs.Factory(list)
    """Those whose parents had not been imported yet."""

    @classmethod
    def refusal(cls, path: str, error: Exception) -> Self:
        warning = str(error) if path in str(error) else f"{path}: {error}"
        return cls(refused=[path], warnings=[warning])

    def add(self, other: "Outcome") -> None:
        for name in attrs.fields_dict(Outcome):
            total = getattr(self, name)
            total += getattr(other, name)
            setattr(self, name, total)
