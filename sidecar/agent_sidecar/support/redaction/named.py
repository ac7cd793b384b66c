"""Finds secrets by the name before them: in pairs, YAML, flags and headers."""

import re
from collections.abc import Iterator

from . import names, values
from .found import Found

_HINT = names.HINT
_BARE = r"[\w.\[\]-]"
_KEY = re.compile(
    rf"""
    (?: (?<!{_BARE}) (?={_BARE}++[ \t]*+[=:]) (?={_BARE}*?{_HINT}) (?P<bare>{_BARE}++)
      | " (?=[^"\n]*?{_HINT}) (?P<double>[^"\n]*+) " \]?
      | ' (?=[^'\n]*?{_HINT}) (?P<single>[^'\n]*+) ' \]?
    )
    (?: [ \t]*+ (?: :[ ]?(?:str|string|String)[ ]?= | =>(?=[ ]*+["']) | :?=(?!=+\s|>\s) ) [ \t]*+
      | (?(bare) :(?:[ \t]++|(?=["'])) | \s*+ : \s*+ (?=\\?["']|\d) ) (?P<colon>)
    )
    """,
    re.VERBOSE,
)
_QUOTED = r"""
      " ([^"\\]*+ (?:\\.[^"\\]*+)*+) "
    | ' ([^'\\]*+ (?:\\.[^'\\]*+)*+) '
    | \\" (.*?) (?<!\\)\\"              # JSON inside a JSON string
    | \\?["'] ([^\r\n]*+)               # a quote that is never closed
"""
_VALUE = re.compile(rf"{_QUOTED} | ([^\s&]*+)", re.VERBOSE | re.DOTALL)
_JSON_VALUE = re.compile(rf"{_QUOTED} | (\d[\w.]*+)", re.VERBOSE | re.DOTALL)
_WORD = re.compile(rf"""{_QUOTED} | (\S*[^\s,;"'`])""", re.VERBOSE | re.DOTALL)
_QUOTE = re.compile(r"""\\?["']""")
_STRING_END = re.compile(r"""(["'])(?:[\s+,;)\]}]|\Z)""")

# What may stand before a YAML key: a line number, the sign of a diff, indentation, a list's dash.
_MARGIN = re.compile(r"(?:[ ]*+\d++[\t→:|])?[+-]?[ \t]*+(?:- )?")
_YAML_WORDS = re.compile(r"(\S++(?:[ \t]++[^\s#]\S*+)*+)")
_YAML_BLOCK = re.compile(r"[|>][+-]?[ \t]*+(?=\r?\n)")
_INDENTED_LINE = re.compile(r"(?:\r?\n)++([ \t]++)[^\r\n]*+")
_PHRASE_KEYS = ("password", "passphrase")

_FLAG = re.compile(
    r"""-(?<![\w-]-)(?!-no-)(?P<name>[\w-]++)(?:[ \t]++(?![=:])|["'],\s*+(?=["']))"""
)
_HEADER = re.compile(r"(?<!//)(?:authorization|cookie|api[_-]?key)[ \t]*+:[ \t]*+", re.IGNORECASE)
_SCHEME = re.compile(r"""["'`]?(?:Bearer|Basic|[Tt]oken) """)
_QUOTED_HEADER = re.compile(r"""(?:-H|--header) ?(["'])[\w-]*+\Z""")
_HEADER_VALUE = {
    "": re.compile(r"[^\r\n]++"),
    # A shell's word ends at a quote with a space after it, not at one inside the value.
    **{q: re.compile(rf"(?:[^\r\n{q}\\]|\\[^\r\n]?|{q}(?=\S))++") for q in "\"'"},
}


def in_pairs(text: str) -> Iterator[Found]:
    """`key=value`, `"key": "value"` and `key: value`."""
    position = 0
    while key := _KEY.search(text, position):
        group = "bare" if key["bare"] else "double" if key["double"] else "single"
        start, end = _value_of(key, key[group]) or (0, 0)
        if start < end:
            yield Found(start, end, "named value")
            position = end
        else:
            # A quoted key may itself hold a pair.
            position = key.end() if key["bare"] else key.start(group)


def after_flags(text: str) -> Iterator[Found]:
    """`--password value`, also as two strings of a list."""
    position = 0
    while flag := _FLAG.search(text, position):
        position = flag.end()
        if is_secret_after(flag["name"], text, position) and (span := _span(_WORD, text, position)):
            yield Found(*span, "flag")
            position = span[1]


def is_secret_after(flag: str, text: str, at: int) -> bool:
    if names.has_hint(flag) and names.ends_sensitive(flag):
        return values.is_argument(text, at)
    return is_likely(flag, text, at)


def is_likely(key: str, text: str, at: int) -> bool:
    """Whether a key that may or may not name a secret has a value that looks like one."""
    return names.is_doubtful_key(key) and values.looks_random(text, at, shortest=8)


def in_headers(text: str) -> Iterator[Found]:
    position = 0
    while header := _HEADER.search(text, position):
        position = header.end()
        scheme = _SCHEME.match(text, position)
        if values.is_code(text, scheme.end() if scheme else position):
            continue
        if _ends_a_string(text, position):
            continue
        quoted = _QUOTED_HEADER.search(text, max(0, header.start() - 40), header.start())
        if value := _HEADER_VALUE[quoted[1] if quoted else ""].match(text, position):
            yield Found(*value.span(), "header")
            position = value.end()


def _value_of(key: re.Match[str], name: str) -> tuple[int, int] | None:
    text, at = key.string, key.end()
    has_colon = key["colon"] is not None
    is_yaml = has_colon and key["bare"] is not None
    is_sensitive = names.ends_sensitive(name) if is_yaml else names.is_sensitive_key(name)
    if not (is_sensitive or is_likely(name, text, at)):
        return None
    if values.is_code(text, at) or _ends_a_string(text, at):
        return None
    if is_yaml:
        return _yaml_value(key, name)
    # An argument passed on under its own name: `connect(token=token)`.
    if text.startswith((f"{name},", f"{name})"), at):
        return None
    return _span(_JSON_VALUE if has_colon else _VALUE, text, at)


def _yaml_value(key: re.Match[str], name: str) -> tuple[int, int] | None:
    """Prose has colons too, so a plain word counts only where the line looks like YAML."""
    text, at = key.string, key.end()
    if _QUOTE.match(text, at):
        return _span(_WORD, text, at)
    margin = values.line_before(text, key.start())
    if margin is not None and _MARGIN.fullmatch(margin):
        if block := _YAML_BLOCK.match(text, at):
            return _yaml_block(text, block.end(), len(margin))
        if words := _YAML_WORDS.match(text, at):
            is_phrase = " " in words[0]
            if not is_phrase or (name.endswith(_PHRASE_KEYS) and not words[0].endswith(".")):
                return words.span()
    return _span(_WORD, text, at) if values.looks_random(text, at, shortest=6) else None


def _yaml_block(text: str, position: int, indent: int) -> tuple[int, int] | None:
    """The lines that are indented further than their key."""
    start = None
    while (line := _INDENTED_LINE.match(text, position)) and len(line[1]) > indent:
        start, position = start or line.end(1), line.end()
    return None if start is None else (start, position)


def _ends_a_string(text: str, at: int) -> bool:
    """True of the second quote in `"?api_key=" + key`, which opens no value."""
    quote = _STRING_END.match(text, at)
    return quote is not None and (values.line_before(text, at) or "").count(quote[1]) % 2 == 1


def _span(pattern: re.Pattern[str], text: str, at: int) -> tuple[int, int] | None:
    value = pattern.match(text, at)
    return value.span(value.lastindex or 0) if value else None
