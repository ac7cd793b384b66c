"""What the client sends as frames, and what it makes of the errors that come back."""

from typing import Any

from ..converter import unstructure_checked
from ..errors import ErrorKind, SidecarError
from ..framing import frame
from ..limits import MAX_FRAME_BYTES


def encode(**members: Any) -> bytes:
    """A JSON-RPC message as a frame. What the sidecar could not read is refused here."""
    try:
        message = {name: unstructure_checked(value) for name, value in members.items()}
        data = frame({"jsonrpc": "2.0", **message})
    except (AttributeError, RecursionError, TypeError, ValueError) as error:
        raise SidecarError(ErrorKind.INVALID_PARAMS, f"cannot be sent: {error}") from error
    size = len(data) - data.index(b"{")
    if size > MAX_FRAME_BYTES:
        reason = f"the message takes {size:,} bytes, and the limit is {MAX_FRAME_BYTES:,}"
        raise SidecarError(ErrorKind.TOO_LARGE, reason)
    return data


def decode_error(error: dict[str, Any]) -> SidecarError:
    details = dict(error["data"]) if isinstance(error.get("data"), dict) else {}
    decoded = SidecarError(_kind(details.pop("kind", None), error["code"]), error["message"])
    decoded.details = details
    return decoded


def _kind(name: str | None, code: int) -> ErrorKind:
    for kind in ErrorKind:
        if kind == name or (name is None and kind.code == code):
            return kind
    # A newer sidecar's kind equals its own name and no member, so it is mistaken for none.
    name = name or "unknown"
    unknown = str.__new__(ErrorKind, name)
    vars(unknown).update(_name_=name, _value_=name, code=code, meaning="")
    return unknown
