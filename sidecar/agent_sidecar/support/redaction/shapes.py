"""Finds secrets by their own shape, or by that of the URL or command around them."""

import re
from collections.abc import Iterator

from . import values
from .found import Found

_PEM_LABEL = r"[A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----"
_PEM = rf"(?s)-----BEGIN {_PEM_LABEL}.*?(?:-----END {_PEM_LABEL}|\Z)"

_PREFIXED_KEYS = {
    # With no digit and no known kind, hyphenated words are a name and not a key.
    "sk-": r"(?=[\w-]{20})(?:(?:ant|proj|svcacct|admin)-|[A-Za-z_-]*+\d|\w{20})[\w-]*+"
    r"|(?P<harmless>[\w-]++)",
    "gh[pousr]_": r"[A-Za-z0-9]{36,}+",
    "github_pat_": r"\w{22,}+",
    "glpat-": r"[\w-]{12,}+",
    "AIza": r"[\w-]{35,}+",
    "xox[abprs]-": r"[A-Za-z0-9-]{10,}+",
    "A[KS]IA": r"[A-Z0-9]{16}",
    "sk_(?:live|test)_": r"[A-Za-z0-9]{20,}+",
    "npm_": r"[A-Za-z0-9]{36,}+",
    "hf_": r"[A-Za-z0-9]{34,}+",
}
_JWT = r"[\w-]{10,}+\.[\w-]{3,}+\.[\w-]*+|(?P<harmless>[\w-]++)"

_URL_USER = r'://[^\s/:?#"]*+:'
_URL_CREDENTIALS = [
    rf'{_URL_USER}(?!\d++[?#])(?P<secret>[^\s/"]+)@(?!sha256:)',
    # A password with a slash. What follows a port or a drive letter is a path instead.
    rf'{_URL_USER}(?!\d++[/?#]|[$<{{]|(?<=/[A-Z]:))(?P<secret>[^\s/:@"]*+/[^\s:@"]*+)@(?!sha256:)',
    # A token in place of the user.
    r"://(?=[A-Za-z_-]*+\d)(?P<secret>[\w-]{16,}+)(?::|:x-oauth-basic)?@",
]

# A short flag holds a password only in certain commands.
_OTHER_ARGUMENTS = r"(?:[ ]++[^\s|;&]{1,200}+){0,12}?[ ]++"
_ARGUMENT = r"""["']?(?P<secret>(?<=")[^"\n]++|(?<=')[^'\n]++|[^\s"'`]++)"""
_COMMANDS = [
    rf"mysql(?:dump|admin)?{_OTHER_ARGUMENTS}-p{_ARGUMENT}",
    rf"sshpass -p ?{_ARGUMENT}",
    rf"docker login{_OTHER_ARGUMENTS}-p {_ARGUMENT}",
    rf"""curl{_OTHER_ARGUMENTS}(?:-u|--user) ["']?[\w.@-]++:{_ARGUMENT}""",
]
_BEARER = r"Bearer (?=[A-Za-z_.~+/-]*+\d)(?P<secret>[\w.~+/-]{16,}+=*+)"


def _prefixed(prefix: str, rest: str) -> str:
    """A key counts unless it starts inside a word; the `n` of an escaped line break is no word.

    The prefix leads the pattern, because the engine then skips to it.
    """
    return rf"(?a){prefix}(?:(?<![A-Za-z0-9]{prefix})|(?<=\\[nrt]{prefix}))(?:{rest})"


_SHAPES = [
    (re.compile(pattern), kind)
    for kind, patterns in {
        "private key": [_PEM],
        "JWT": [_prefixed("eyJ", _JWT)],
        "API key": [_prefixed(*key) for key in _PREFIXED_KEYS.items()],
        "URL credential": _URL_CREDENTIALS,
        "flag": _COMMANDS,
        "bearer token": [_BEARER],
    }.items()
    for pattern in patterns
]


def in_shapes(text: str) -> list[Iterator[Found]]:
    """The secrets of each shape that occurs, in order."""
    return [_matches(shape, text, kind) for shape, kind in _SHAPES if shape.search(text)]


def _matches(pattern: re.Pattern[str], text: str, kind: str) -> Iterator[Found]:
    """The group named `secret`, or else the whole match."""
    for match in pattern.finditer(text):
        start, end = match.span(match.lastgroup or 0)
        if match.lastgroup != "harmless" and not values.is_placeholder(text, start):
            yield Found(start, end, kind)
