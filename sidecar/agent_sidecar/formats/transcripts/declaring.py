"""The `Format` of an agent, made from its reader."""

from functools import partial
from typing import Any

from ..format import Format
from .reader import Reader
from .repairing import repair
from .taking_in import take_in_log


def transcript_format(reader: type[Reader], **fields: Any) -> Format:
    """By default its sessions are files of JSON lines, one to a session."""
    defaults: dict[str, Any] = {
        "recognizes": lambda file: any(map(reader.recognizes, file.head)),
        "read": partial(take_in_log, reader),
    }
    return Format(name=reader.tool, repair=partial(repair, reader), **defaults | fields)
