"""Reading the envelope of a message that cannot be parsed, so that its sender gets an answer."""

import json
import re
from contextlib import suppress
from typing import Any

_STRING = rb'"(?:[^"\\]|\\.)*+"'
_SCALAR = rb"(?:%b|-?\d{1,20})" % _STRING
_TOKEN = re.compile(
    rb'"(id|method|session)"\s*:\s*(%b)(?=\s*[,}])|%b?|([\[{])|([\]}])' % (_SCALAR, _STRING),
    re.DOTALL,
)
# Only flat members lie between this id and the last brace, so it is the message's own.
_FLAT_MEMBER = rb'"\w+"\s*:\s*"[\w./$]*"'
_LAST_ID = re.compile(rb',\s*"id"\s*:\s*(%b)\s*(?:,\s*%b\s*)*+\}\s*\Z' % (_SCALAR, _FLAT_MEMBER))


def read_envelope(head: bytes | bytearray, tail: bytes | bytearray) -> dict[str, Any]:
    """What can be read of `id`, `method` and `params.session` from the two ends of a body."""
    found: dict[str, Any] = {}
    depth = 0
    for token in _TOKEN.finditer(head):
        key, value, opens, closes = token.groups()
        depth += bool(opens) - bool(closes)
        if key and depth == (2 if key == b"session" else 1):
            with suppress(ValueError):
                found.setdefault(key.decode(), json.loads(value))
    if "id" not in found and (last := _LAST_ID.search(tail[-1024:])):
        with suppress(ValueError):
            found["id"] = json.loads(last[1])
    if "session" in found:
        found["params"] = {"session": found.pop("session")}
    return found
