"""What a person would read of a message."""

import re

from agent_sidecar_protocol import Event

from ..store import events

_EMBEDDED = re.compile(r"data:[\w/+.-]{1,100};base64,[A-Za-z0-9+/=]*|[A-Za-z0-9+/]{256,}={0,2}")


def message_text(message: Event) -> str:
    """Its content is a string or a list of blocks. Images and other encoded data are left out."""
    content = (
        message.payload if isinstance(message.payload, str) else events.field(message, "content")
    )
    blocks = content if isinstance(content, list) else [content]
    texts = (block.get("text") if isinstance(block, dict) else block for block in blocks)
    return _EMBEDDED.sub(" ", "\n".join(text for text in texts if isinstance(text, str)))
