"""What a person would read of a message."""

from __future__ import annotations

import re
import string
from typing import Any

import agent_sidecar_protocol as wire

_BASE64_AS_A = bytes.maketrans(f"{string.ascii_letters}{string.digits}+/".encode(), b"a" * 64)
_LONG_RUN = b"a" * 256
_EMBEDDED = re.compile(r"data:[\w/+.-]{1,100};base64,[A-Za-z0-9+/=]*|[A-Za-z0-9+/]{256,}={0,2}")


def message_text(message: wire.Event) -> str:
    return payload_text(message.payload)


def payload_text(payload: Any) -> str:
    """Its content is a string or a list of blocks. Images and other encoded data are left out."""
    content = payload.get("content") if isinstance(payload, dict) else payload
    blocks = content if isinstance(content, list) and content is not payload else [content]
    texts = (block.get("text") if isinstance(block, dict) else block for block in blocks)
    text = "\n".join(text for text in texts if isinstance(text, str))
    may_embed = ";base64," in text or _LONG_RUN in text.encode("ascii", "replace").translate(
        _BASE64_AS_A
    )
    return _EMBEDDED.sub(" ", text) if may_embed else text
