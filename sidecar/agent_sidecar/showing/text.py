"""Entries as plain text, for a pipe or a model. No control character is left in it."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from ..support.printable import printable
from .entries import Entry, clipped

_FOLDED = 400
_FOLDED_DIFF = 2000


def render(entries: Sequence[Entry], *, full: bool = False, focus: int | None = None) -> str:
    """Output and diffs are shortened, unless `full` is set or they are of the event `focus`."""
    parts: list[str] = []
    turn = 0
    for entry in entries:
        part = "\n".join(_lines(entry, full or entry.holds(focus)))
        if entry.turn != turn and entry.kind != "local":
            turn = entry.turn
            part = f"== Turn @{turn} ==\n\n{part}"
        parts.append(f"{printable(part)}\n\n")
    return "".join(parts).removesuffix("\n")


def _lines(entry: Entry, is_open: bool) -> Iterator[str]:
    yield f"{entry.line}:" if entry.is_message else f"→ {entry.line}"
    limit = _FOLDED if entry.is_folded and not is_open else None
    for text in (entry.prose, entry.details if is_open else "", entry.output):
        if text:
            yield indent(clipped(text, limit), "  ")
    for diff in entry.diffs:
        body = clipped("\n".join(diff.lines), None if is_open else _FOLDED_DIFF)
        yield indent(f"{diff.heading}\n{body}".rstrip(), "  ")
