"""Finds and replaces the secrets in text and in JSON values, in time linear in their size.

Every rule looks at the original text, so none can hide a secret from another. No pattern may scan
a long run, fail, and start again inside it: each either starts only where a run does, reads a
bounded stretch, or has a last alternative that consumes the run.
"""

import heapq
import re
from collections.abc import Iterator
from typing import Any

from . import files, named, names, shapes
from .files import holds_secrets
from .found import Found
from .names import is_sensitive_key

__all__ = [
    "REDACTED",
    "Found",
    "find_secrets",
    "holds_secrets",
    "is_sensitive_key",
    "redact",
    "redact_setting",
    "redact_text",
]

REDACTED = "[REDACTED]"

_FLAG = re.compile(r"-(?!-no-)[\w-]++")


def find_secrets(text: str) -> Iterator[Found]:
    """In order. Secrets that overlap become one, with the kind of the first."""
    rules = shapes.in_shapes(text)
    if names.has_hint(text):
        rules += named.in_headers(text), named.after_flags(text), named.in_pairs(text)
    if not rules:
        return
    last = None
    for found in heapq.merge(*rules, key=lambda one: one.start):
        if last and found.start < last.end:
            last = last._replace(end=max(last.end, found.end))
            continue
        if last:
            yield last
        last = found
    if last:
        yield last


def redact_text(text: str) -> str:
    kept = []
    position = 0
    for start, end, _ in find_secrets(text):
        kept.append(text[position:start])
        position = end
    return REDACTED.join([*kept, text[position:]])


def redact_setting(line: str) -> str:
    """A line, or a part of one, from a file that `holds_secrets`. Only its name stays."""
    return redact_text(files.name_in(line)) + REDACTED if line.strip() else line


def redact(value: Any) -> Any:
    """A copy of a JSON value with every string redacted, and all that a sensitive key holds.

    Keys are strings too, so two that differ only in a secret become one.
    """
    if isinstance(value, str):
        return redact_text(value)
    # No comprehensions, which before Python 3.12 would take a second frame a level.
    if isinstance(value, list):
        items = []
        for before, item in zip([None, *value], value, strict=False):
            items.append(REDACTED if _is_secret_argument(before, item) else redact(item))
        return items
    if isinstance(value, dict):
        copy = {}
        for key, item in value.items():
            copy[redact_text(key)] = REDACTED if _is_secret_member(key, item) else redact(item)
        return copy
    return value


def _is_secret_argument(flag: object, item: object) -> bool:
    if not (isinstance(flag, str) and isinstance(item, str) and _FLAG.fullmatch(flag)):
        return False
    return named.is_secret_after(flag, item, 0)


def _is_secret_member(key: str, item: object) -> bool:
    return is_sensitive_key(key) or (isinstance(item, str) and named.is_likely(key, item, 0))
