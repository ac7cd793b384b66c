"""Files that are kept for secrets. An edit of one may quote a value without its name."""

import re

_SECRETS = re.compile(
    r"""
      \.env (?:rc|[._-].*)? | .*\.env | \.dev\.vars
    | [._] (?:netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials)
    | (?:.*[._-])? (?:secrets?|credentials?) (?:\.(?:json|ya?ml|toml|ini|properties|txt))?
    | .*\.(?:pem|key|tfvars) | id_(?:rsa|dsa|ecdsa|ed25519)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SAMPLES = (".example", ".sample", ".template", ".dist")
# A value may hold an `=` too, so only these forms count as a name.
_NAME = re.compile(r"""\s*+(?:(?:export )?[A-Z][A-Z0-9_]*+=(?=[^=])|"?[\w.-]++"?(?: = |: ))""")


def holds_secrets(path: str) -> bool:
    """True of `.env.local` and `secrets.yaml`, but not of `.env.example` or `secrets.py`."""
    name = path.replace("\\", "/").rpartition("/")[2]
    return bool(_SECRETS.fullmatch(name)) and not name.endswith(_SAMPLES)


def name_in(line: str) -> str:
    """The start of a line up to its value, which is empty if the line has no name."""
    return found[0] if (found := _NAME.match(line)) else ""
