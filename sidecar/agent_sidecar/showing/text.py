"""Entries as plain text, for a pipe or a model. No control character is left in it."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from ..support.printable import printable
from .entries import Entry, clipped

_FOLDED = 400
_FOLDED_DIFF = 2000


def render(
    entries: Sequence[Entry],
    *,
    limit: int | None = None,
    full: bool = False,
    focus: int | None = None,
) -> str:
    """At most `limit` characters, with a last line that gives the place where it stopped.

    Output and diffs are shortened, unless `full` is set or they are of the event `focus`.
    """
    parts: list[str] = []
    room, turn = limit, 0
    for entry in entries:
        part = "\n".join(_lines(entry, full or entry.holds(focus)))
        if entry.turn != turn and entry.kind != "local":
            turn = entry.turn
            part = f"== Turn @{turn} ==\n\n{part}"
        part = f"{printable(part)}\n\n"
        if room is not None:
            stop = f"\n[Cut short at @{entry.turn}:{entry.event}.]\n"
            if len(part) + (0 if entry is entries[-1] else 2 * len(stop)) > room:
                parts.append((part[: max(room - len(stop), 0)].rstrip() + stop)[:room])
                break
            room -= len(part)
        parts.append(part)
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
