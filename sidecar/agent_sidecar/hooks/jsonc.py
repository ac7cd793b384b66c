"""Editing JSON as text, so that its comments, order, spacing and line ends all stay.

`remove` takes out exactly the characters that `append` put in. JSON libraries that keep comments
still lay the text out again, which is why this one is our own.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

Where = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

_STRING_OR_IGNORED = re.compile(r'"(?:[^"\\]|\\.)*"|(//[^\r\n]*|/\*.*?\*/|\A\ufeff)', re.DOTALL)
_BETWEEN = re.compile(r"[ \t\r\n,:]*")
_SPACE = " \t\r\n"
_decode = json.JSONDecoder().raw_decode


class _Item(NamedTuple):
    key: str | int
    start: int
    """Of its key, in an object."""
    value_start: int
    end: int


def parse(text: str) -> Any:
    """Raises ValueError, with the line and column, for anything but JSON with comments."""
    try:
        return json.loads(_bare(text))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def has_comments(text: str) -> bool:
    return _bare(text := text.removeprefix("\ufeff")) != text


def append(text: str, where: Where, value: Any, key: str | None = None) -> str:
    """Add `value` at the end of an array, or of an object under `key`."""
    bare = _bare(text)
    container = _find(bare, where)
    items, close = list(_items(bare, container)), container.end - 1
    at, _ = _space_before(text, close)
    label = "" if key is None else f"{json.dumps(key)}: "
    if items and "\n" not in text[container.value_start : close]:
        added = f" {label}{json.dumps(value)}"
    else:
        newline = "\r\n" if "\r\n" in text else "\n"
        step = found[1] if (found := re.search(r'\n([ \t]+)"', text)) else "  "
        margin = _margin(text, container.value_start)
        lines = f"\n{label}{json.dumps(value, indent=step)}"
        added = lines.replace("\n", newline + margin + step)
        if not items and not text[container.value_start + 1 : close].strip(" \t"):
            added += newline + margin
    if not items:
        return text[:at] + added + text[at:]
    return f"{text[: items[-1].end]},{text[items[-1].end : at]}{added}{text[at:]}"


def remove(text: str, where: Where) -> str:
    """Take out a member or an element, with its comma and the space before it."""
    bare = _bare(text)
    items, item = list(_items(bare, _find(bare, where[:-1]))), _find(bare, where)
    start, ends_a_comment = _space_before(text, item.start)
    if ends_a_comment and not re.match(r",?[ \t]*\r?\n", text[item.end :]):
        start = item.start  # or the comment would swallow what follows the item
    if len(items) == 1:
        return text[:start] + text[item.end :]
    if item == items[-1]:
        comma = bare.index(",", items[-2].end)
        return text[:comma] + text[comma + 1 : start] + text[item.end :]
    comma = bare.index(",", item.end)
    return text[:start] + text[item.end : comma] + text[comma + 1 :]


def is_blank(container: str) -> bool:
    """Whether the source of an object or array holds nothing, not even a comment."""
    return not container[1:-1].strip()


def source(text: str, where: Where) -> str:
    """A value as it is written."""
    item = _find(_bare(text), where)
    return text[item.value_start : item.end]


def replace(text: str, where: Where, written: str) -> str:
    item = _find(_bare(text), where)
    return text[: item.value_start] + written + text[item.end :]


def _bare(text: str) -> str:
    """Plain JSON of the same length: comments and a byte-order mark become spaces."""
    return _STRING_OR_IGNORED.sub(
        lambda found: re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0], text
    )


def _find(bare: str, where: Where) -> _Item:
    start = _skip(bare, 0)
    item = _Item("", start, start, len(bare.rstrip(_SPACE)))
    for key in where:
        item = {one.key: one for one in _items(bare, item)}[key]  # of two equal keys, the last
    return item


def _items(bare: str, container: _Item) -> Iterator[_Item]:
    end, count = container.value_start + 1, 0
    while (start := _skip(bare, end)) < container.end - 1:
        key, value_start = count, start
        if bare[container.value_start] == "{":
            key, after_key = _decode(bare, start)
            value_start = _skip(bare, after_key)
        end, count = _decode(bare, value_start)[1], count + 1
        yield _Item(key, start, value_start, end)


def _skip(bare: str, at: int) -> int:
    between = _BETWEEN.match(bare, at)
    return between.end() if between else at


def _space_before(text: str, at: int) -> tuple[int, bool]:
    """Where the white space before `at` begins, and whether a `//` comment ends there."""
    start = len(text[:at].rstrip(_SPACE))
    for found in _STRING_OR_IGNORED.finditer(text, 0, at):
        if found[0].startswith("//") and found.end() >= start:
            return found.end(), True
    return start, False


def _margin(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]
