"""A message's content, which model APIs give as a string or as a list of blocks."""

from typing import Any

Block = dict[str, Any]

_TEXT_BLOCKS = ("text", "input_text", "output_text", "summary_text")


def blocks(content: Any) -> list[Block]:
    """A message's content as a list of objects, where a bare string is a text block."""
    items = content if isinstance(content, list) else [content]
    return [
        {"type": "text", "text": item} if isinstance(item, str) else item
        for item in items
        if isinstance(item, str | dict)
    ]


def text_of(content: Any) -> str:
    texts = (one.get("text") for one in blocks(content) if one.get("type") in _TEXT_BLOCKS)
    return "\n".join(text for text in texts if text and isinstance(text, str))


def attachments_of(content: Any) -> list[Block]:
    return [one for one in blocks(content) if one.get("type") not in _TEXT_BLOCKS]
