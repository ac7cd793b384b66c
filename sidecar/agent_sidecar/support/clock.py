"""Stored times are microseconds since 1970, fine enough to order two commits."""

import time


def now() -> int:
    return time.time_ns() // 1000


def milliseconds(stored: int) -> int:
    return stored // 1000
