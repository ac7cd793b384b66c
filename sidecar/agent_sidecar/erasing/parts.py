"""The parts of a text that are also erased on their own."""

import re
from itertools import pairwise

from ..support import redaction

_MIN_LINE = 20
_LONE_WORD = re.compile(rf"(?m)^[ \t]*(\S{{{_MIN_LINE},}})[ \t]*$")
_ENCODED = re.compile(r"[A-Za-z0-9+/_-]+={0,2}")


def parts_of(text: str) -> set[str]:
    """The text, and each long word that has a line to itself and looks secret, as in a private key.

    Patches and numbered listings put something between the lines.
    """
    unix = text.replace("\r\n", "\n")
    secrets = list(redaction.find_secrets(unix))
    words = {
        word[1]
        for word in _LONE_WORD.finditer(unix)
        if _is_key_material(word[1])
        or any(one.start < word.end(1) and word.start(1) < one.end for one in secrets)
    }
    return {text, unix, unix.replace("\n", "\r\n"), *words}


def _is_key_material(word: str) -> bool:
    """Base64 and hex switch between digits, capitals and small letters more often than names do."""
    kinds = [(char.isdigit(), char.isupper()) for char in word if char.isalnum()]
    switches = sum(one != other for one, other in pairwise(kinds))
    return bool(_ENCODED.fullmatch(word)) and switches * 3 >= len(word)
