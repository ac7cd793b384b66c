"""What can be told of a message that has not been checked, and may be malformed in any way."""

from contextlib import suppress
from typing import Any

from agent_sidecar_protocol import session_id
from agent_sidecar_protocol._index import CALLS
from agent_sidecar_protocol.limits import MAX_NAME_LENGTH
from agent_sidecar_protocol.table import call_named


def session_of(params: Any) -> str | None:
    return _as_session(params.get("session")) if type(params) is dict else None


def may_write(method: Any) -> bool:
    try:
        return type(method) is str and method in CALLS and call_named(method).writes
    except Exception:  # its declaration cannot be loaded
        return True


def _as_session(value: Any) -> str | None:
    with suppress(ValueError):
        if type(value) is str:
            return session_id(value[:MAX_NAME_LENGTH])
    return None
