"""Tells from the name of a key or a flag whether its value is a secret."""

import re

_WORDS = "password|passwd|passphrase|secret|credential|credentials|authorization|cookie|bearer|jwt"
# Either side of punctuation, or a hump: `access|Token`, `API|Key`.
_EDGE = r"(?:(?<![^\W_])|(?![^\W_])|(?<=[^A-Z])(?=[A-Z])|(?=[A-Z][a-z]))"
_GAP = r"[\W_]*+"
_END = rf"(?={_GAP}\Z)"
_ACCOUNTS = "db|database|mysql|pg|postgres|redis|mongo|smtp|mail|ftp|ssh|ldap|admin|root|user"
_ANYWHERE = rf"{_WORDS}|(?:api|private){_GAP}key"
_LAST = (
    rf"(?:access|api|auth|refresh)?token|clientsecret|(?:{_ACCOUNTS}){_GAP}(?:pass|pwd|pw)"
    rf"|(?:secret|secret{_GAP}access|signing|encryption|master|account){_GAP}key"
)
# A password counts at the end of a longer word too, as in `PGPASSWORD`.
_ENDING = rf"(?:{_EDGE}(?i:{_ANYWHERE}|{_LAST})|(?i:password|passwd)){_END}"
_SENSITIVE = re.compile(rf"{_EDGE}(?i:{_ANYWHERE}){_EDGE}|{_ENDING}")
_ENDS_SENSITIVE = re.compile(_ENDING)
_DOUBTFUL = re.compile(rf"(?:{_EDGE}(?i:pass|pwd|pw|auth|access{_GAP}key)|_KEY){_END}")
_HARMLESS_KEY = re.compile("(?:PUBLIC|PUBLISHABLE|PRIMARY|FOREIGN|CACHE|SORT|PARTITION|GPG)_KEY")

# Every name above holds one of these, and looking for them is many times faster than a pattern.
_HINTS = (
    *("pass", "pw", "key", "token", "secret"),
    *("credential", "auth", "cookie", "bearer", "jwt"),
)
HINT = f"(?i:{'|'.join(_HINTS)})"


def has_hint(text: str) -> bool:
    return any(map(text.lower().__contains__, _HINTS))


def is_sensitive_key(key: str) -> bool:
    """True of `db_password` and `accessToken`, but not of `max_tokens` or `primary_key`."""
    return has_hint(key) and _SENSITIVE.search(key) is not None


def ends_sensitive(key: str) -> bool:
    """True of `db_password`, but not of `password_file` or `secretName`."""
    return _ENDS_SENSITIVE.search(key) is not None


def is_doubtful_key(key: str) -> bool:
    """True of `STRIPE_KEY` and `pass`, where only the value can tell."""
    return has_hint(key) and _DOUBTFUL.search(key) is not None and not _HARMLESS_KEY.search(key)
