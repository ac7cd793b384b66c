"""Sparing the serializer the messages that have not changed since the last checkpoint.

A node may change a message in place, so it is known by its fields and not by its identity. Packing
those takes a quarter of the time that serializing the message does.
"""

from typing import Any

import ormsgpack
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from .stored import Codec, Serialized

Memo = dict[bytes, Serialized]

_MESSAGES = frozenset({AIMessage, HumanMessage, SystemMessage, ToolMessage})
_PLAIN_DATA_ONLY = (
    ormsgpack.OPT_PASSTHROUGH_DATACLASS
    | ormsgpack.OPT_PASSTHROUGH_DATETIME
    | ormsgpack.OPT_PASSTHROUGH_ENUM
    | ormsgpack.OPT_PASSTHROUGH_SUBCLASS
    | ormsgpack.OPT_PASSTHROUGH_UUID
)


def serialize(codec: Codec, items: list[Any], old: Memo, new: Memo) -> list[Serialized]:
    """Looks messages up in `old`, and notes each in `new`."""
    if not codec.is_standard:
        return list(map(codec.dumps, items))
    serialized = []
    for item in items:
        if fields := _fields(item):
            new[fields] = data = old.get(fields) or codec.dumps(item)
        else:
            data = codec.dumps(item)
        serialized.append(data)
    return serialized


def _fields(item: Any) -> bytes | None:
    if type(item) not in _MESSAGES:
        return None
    fields = type(item).__name__, item.__dict__, item.__pydantic_extra__
    try:
        return ormsgpack.packb(fields, option=_PLAIN_DATA_ONLY)
    except ormsgpack.MsgpackEncodeError:
        return None
