"""Tells a secret from the code or prose that may stand in its place.

Each test reads a bounded stretch, since the caller goes on from the same place when it fails.
"""

import re

_REACH = 200

_VARIABLE = r"""
    \$[A-Z_]{2}[A-Z_0-9]*+ | \$\{[\w.]++\} | \$\{\{[\w. ]++\}\} | \{\{[\w. ]++\}\}
    | \{[A-Za-z_.]++\} | %[A-Z_]++% | <[A-Za-z_ -]++> | \*{3,}+ | (?:[a-z]{2,4}[_-]){0,2}\.{3}
"""
_PLACEHOLDER = re.compile(rf"""\\?["']?(?:{_VARIABLE})(?![^\s"'`,;&)\\@])""", re.VERBOSE)
_CODE = re.compile(
    r"""
      (?: None|null|nil|undefined|[Tt]rue|[Ff]alse|str|string|String|bytes|int|number|bool|boolean
        | any|unknown|\{\}|\[\]|[{\[(] ) (?=[,;)`]*+(?!\S))
    | (?:await|new|async|typeof|function|lambda) [ ] [\w(]
    | \$\( [a-z]++ [ )]
    | (?:self|this|args|config|settings|options|opts|params|req|request|process|os|env)
      (?: \??\.[^\W\d] | \[ )
    | [A-Za-z_][A-Za-z_.:?]*+ (?: \( (?: \) | \{?["'\s] | [A-Za-z_.]++[,)](?![^\s,;).]) ) | \[["'] )
    | (?:Optional|Option|Promise|Record|Array|Map|list|dict) [<\[]
    """,
    re.VERBOSE,
)
# Only after a space: `token = other;` is code, and `Password=other;` is a connection string.
_VARIABLE_IN_CODE = re.compile(r"(?<=[ \t])[A-Za-z_][A-Za-z_.?]*+!?(?:[,;)](?!\S)| \|\| | \?\? )")
_WORD = re.compile(r"""\\?["']?([^\s"'`,;&\\]*+)""")
_PROSE = re.compile(
    r"(?:an?|and|are|argument|as|flag|for|from|if|in|instead|is|not|on|option|or|the|to|was|when"
    r"|will|with|[A-Z_]++)[.:)]?"
)
_PATH = re.compile(r"[~.]{0,2}/[a-z._-]++(?:/|\Z)|\w++://|[A-Za-z]:\Z")


def is_placeholder(text: str, at: int) -> bool:
    """True of `$TOKEN` and `"<your key>"`."""
    return _PLACEHOLDER.match(text, at, at + _REACH) is not None


def is_code(text: str, at: int) -> bool:
    """True of placeholders, types, calls and the like."""
    patterns = _PLACEHOLDER, _CODE, _VARIABLE_IN_CODE
    return any(pattern.match(text, at, at + _REACH) for pattern in patterns)


def is_argument(text: str, at: int) -> bool:
    """False of what follows the flag in `--token --quiet`, `--token TOKEN` and `--token is new`."""
    word = word_at(text, at)
    is_prose = not text.startswith(("'", '"'), at) and _PROSE.fullmatch(word)
    return word[:1] not in "-|<>(" and not is_prose and not is_code(text, at)


def looks_random(text: str, at: int, shortest: int) -> bool:
    """Whether the word here has both letters and digits, and is no path."""
    word = word_at(text, at)
    is_mixed = any(map(str.isdigit, word)) and any(map(str.isalpha, word))
    return len(word) >= shortest and is_mixed and not _PATH.match(word)


def word_at(text: str, at: int) -> str:
    word = _WORD.match(text, at, at + _REACH)
    return word[1] if word else ""


def line_before(text: str, at: int) -> str | None:
    """The line up to here, or None if it began far back."""
    _, newline, line = text[max(0, at - _REACH) : at].rpartition("\n")
    return line if newline or at <= _REACH else None
