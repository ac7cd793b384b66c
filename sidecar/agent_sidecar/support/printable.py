"""Stored text that cannot steer a terminal or reorder a page."""

import re

# Control characters but tab and newline, line separators, direction overrides, lone surrogates.
# It is slow to compile, and output in a pipe never needs it.
_UNPRINTABLE = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """Spell out whatever could steer a terminal: the escape character becomes `\\x1b`."""
    return re.sub(_UNPRINTABLE, lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))
