"""Paths, assignments, dates, ages and sizes, as people type them."""

import os
import re
from collections.abc import Mapping
from datetime import datetime, timedelta

_DAYS = {"m": 1 / 1440, "h": 1 / 24, "d": 1, "w": 7, "y": 365}
_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}


def absolute_path(text: str) -> str:
    if not text:  # an unset shell variable must not come to mean the current folder
        raise ValueError("the path is empty")
    return os.path.abspath(os.path.expanduser(text))


def path_or_url(text: str) -> str:
    return text if re.match(r"[A-Za-z][\w+.-]+://", text) else absolute_path(text)


def assignment(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not name or not sign:  # the text may be a secret, so it is not repeated
        raise ValueError("expected a name, then =, then a value")
    return name, value


def days(text: str) -> float:
    return _quantity(text, _DAYS, "an age such as 12h, 30d or 2w")


def size(text: str) -> int:
    return round(_quantity(text, _BYTES, "a size such as 500MB or 2GB"))


def moment(text: str) -> int:
    """Milliseconds since 1970. A date without a zone is in local time."""
    try:
        return round(_datetime(text).timestamp() * 1000)
    except (OverflowError, OSError, ValueError):
        raise ValueError("expected a date such as 2026-03-01, or an age such as 7d") from None


def _datetime(text: str) -> datetime:
    now = datetime.now()
    if text in (named := ("today", "yesterday")):
        return datetime(now.year, now.month, now.day) - timedelta(days=named.index(text))
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return now - timedelta(days=days(text))


def _quantity(text: str, units: Mapping[str, float], expected: str) -> float:
    found = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?([a-z]*)", text.lower())
    if not found or found[2] not in units:
        raise ValueError(f"expected {expected}")
    return float(found[1]) * units[found[2]]
