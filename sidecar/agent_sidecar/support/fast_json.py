"""Writing JSON with msgspec, which takes a fraction of the time that `json` does."""

from collections.abc import Callable
from functools import cache
from typing import Any

from agent_sidecar_protocol.framing import json_bytes


def encode(value: Any, *, well_formed_text: bool = False) -> bytes:
    """A number that is not finite becomes null, so refuse those beforehand where that matters."""
    try:
        # Out of memory, msgspec's `encode` crashes the process, whereas `encode_into` raises.
        _encode_into()(value, data := bytearray())
    except (UnicodeEncodeError, TypeError):  # a lone surrogate, or a subclass of a plain type
        return json_bytes(value, well_formed_text=well_formed_text)
    return bytes(data)


@cache
def _encode_into() -> Callable[[Any, bytearray], None]:
    import msgspec  # a command that only reads starts without it

    return msgspec.json.Encoder().encode_into
