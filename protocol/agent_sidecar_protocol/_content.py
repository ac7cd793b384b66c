"""Reading what agents write: content, as a string or as blocks, and fields of any shape."""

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


def part(value: Any, *keys: str) -> Block:
    """The object at the end of some keys, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def parts(record: Block, key: str) -> list[Block]:
    """The objects in a list."""
    value = record.get(key)
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def string(record: Block, key: str) -> str | None:
    value = record.get(key)
    return value if isinstance(value, str) else None


def number(record: Block, key: str) -> float:
    value = record.get(key)
    return value if isinstance(value, int | float) and abs(value) < 10**12 else 0
