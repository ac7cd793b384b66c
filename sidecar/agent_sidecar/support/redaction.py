"""Replaces the secrets in text and in JSON values, in time linear in their size.

Every rule looks at the original text, so none can hide a secret from another. No pattern may scan
a long run, fail, and start again inside it: each either starts only where a run does, or has a
last alternative that consumes the run.
"""

import heapq
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

REDACTED = "[REDACTED]"


class Found(NamedTuple):
    """A secret is `text[start:end]`. Its `kind` is a few words for a person to read."""

    start: int
    end: int
    kind: str


_WORDS = "password|passwd|passphrase|secret|credential|credentials|authorization|cookie|bearer|jwt"
# Either side of punctuation, or a hump: `access|Token`, `API|Key`.
_EDGE = r"(?:(?<![^\W_])|(?![^\W_])|(?<=[^A-Z])(?=[A-Z])|(?=[A-Z][a-z]))"
_SENSITIVE_KEY = re.compile(
    rf"{_EDGE}(?i:{_WORDS}|(?:api|private)[\W_]*+key|token(?=[\W_]*+\Z)){_EDGE}"
)

# Every sensitive key holds one of these, and looking for them is many times faster than a pattern.
_HINTS = (*_WORDS.split("|"), "key", "token")
_HINT = f"(?i:{'|'.join(_HINTS)})"
_BARE = r"[\w.\[\]-]"
_KEY = re.compile(
    rf"""
    (?: (?<!{_BARE}) (?={_BARE}++[ \t]*+=) (?={_BARE}*?{_HINT}) (?P<bare>{_BARE}++)
      | " (?=[^"\n]*?{_HINT}) (?P<double>[^"\n]*+) " \]?
      | ' (?=[^'\n]*?{_HINT}) (?P<single>[^'\n]*+) ' \]?
    )
    (?: [ \t]*+ =(?!=+\s) [ \t]*+ | \s*+ : \s*+ (?=\\?["']|\d) )
    """,
    re.VERBOSE,
)
_VALUE = re.compile(
    r"""
      " ([^"\\]*+ (?:\\.[^"\\]*+)*+) "
    | ' ([^'\\]*+ (?:\\.[^'\\]*+)*+) '
    | \\" (.*?) (?<!\\)\\"              # JSON inside a JSON string
    | \\?["'] ([^\r\n]*+)               # a quote that is never closed
    | (?: (?<=:) | (?<=:\s) ) (\d[\w.]*+)
    | ([^\s&]*+)
    """,
    re.VERBOSE | re.DOTALL,
)

_HEADER = re.compile(
    r"(?<!//)(?:authorization|cookie|api[_-]?key)[ \t]*+:[ \t]*+(?P<secret>[^\r\n]++)",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r'://[^\s/:?#"]*+:(?!\d++[?#])(?P<secret>[^\s/"]+)@')
_PEM_LABEL = r"[A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----"
_PEM = re.compile(rf"-----BEGIN {_PEM_LABEL}.*?(?:-----END {_PEM_LABEL}|\Z)", re.DOTALL)

# Keys known by their prefix. One counts unless it starts inside a word; the `n` of an escaped line
# break is not a word. The prefix leads each pattern, because the engine then skips to it.
_PREFIXED_KEYS = [
    re.compile(rf"{prefix}(?:(?<![A-Za-z0-9]{prefix})|(?<=\\[nrt]{prefix}))(?:{rest})", re.ASCII)
    for prefix, rest in {
        "eyJ": r"[\w-]{10,}+\.[\w-]{3,}+\.[\w-]*+|(?P<harmless>[\w-]++)",
        # With no digit and no known kind, hyphenated words are a name and not a key.
        "sk-": r"(?=[\w-]{20})(?:(?:ant|proj|svcacct|admin)-|[A-Za-z_-]*+\d|\w{20})[\w-]*+"
        r"|(?P<harmless>[\w-]++)",
        "gh[pousr]_": r"[A-Za-z0-9]{36,}+",
        "github_pat_": r"\w{22,}+",
        "glpat-": r"[\w-]{12,}+",
        "AIza": r"[\w-]{35,}+",
        "xox[abprs]-": r"[A-Za-z0-9-]{10,}+",
        "A[KS]IA": r"[A-Z0-9]{16}",
    }.items()
]
_SHAPES = [
    (_PEM, "private key"),
    *((pattern, "API key") for pattern in _PREFIXED_KEYS),
    (_URL_PASSWORD, "URL credential"),
]


def is_sensitive_key(key: str) -> bool:
    """True of `db_password` and `accessToken`, but not of `max_tokens` or `primary_key`."""
    return _has_hint(key) and _SENSITIVE_KEY.search(key) is not None


def find_secrets(text: str) -> Iterator[Found]:
    """In order. Secrets that overlap become one, with the kind of the first."""
    rules = [_matches(shape, text, kind) for shape, kind in _SHAPES if shape.search(text)]
    if ("=" in text or ":" in text) and _has_hint(text):
        rules += _sensitive_values(text), _matches(_HEADER, text, "header")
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


def redact(value: Any) -> Any:
    """A copy of a JSON value with every string redacted, and all that a sensitive key holds.

    Keys are strings too, so two that differ only in a secret become one.
    """
    if isinstance(value, str):
        return redact_text(value)
    if isinstance(value, list):
        return list(map(redact, value))
    if isinstance(value, dict):
        # Not a comprehension, which before Python 3.12 would take a second frame a level.
        copy = {}
        for key, item in value.items():
            copy[redact_text(key)] = REDACTED if is_sensitive_key(key) else redact(item)
        return copy
    return value


def _has_hint(text: str) -> bool:
    return any(map(text.lower().__contains__, _HINTS))


def _matches(pattern: re.Pattern[str], text: str, kind: str) -> Iterator[Found]:
    """The group named `secret`, or else the whole match."""
    for match in pattern.finditer(text):
        if match.lastgroup != "harmless":
            yield Found(*match.span(match.lastgroup or 0), kind)


def _sensitive_values(text: str) -> Iterator[Found]:
    position = 0
    while key := _KEY.search(text, position):
        name = key.lastindex or 0
        if is_sensitive_key(key[name]) and (value := _VALUE.match(text, key.end())):
            start, end = value.span(value.lastindex or 0)
            if start < end:
                yield Found(start, end, "named value")
            position = value.end()
        else:
            # A quoted key may itself hold a pair.
            position = key.end() if key["bare"] else key.start(name)
