"""The text that a search sees of a tool call, a tool's output or a person's command."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ..store.events import TOOL_CALL, TOOL_RESULT
from .message_text import payload_text

SEARCHED_CHARACTERS = 4000
"""Of a longer text, half is taken from its start and half from its end, where errors stand."""

_MEDIA = ("image", "input_image", "image_url", "audio", "base64")
_COMMAND_TAG = re.compile(r"</?(?:local-)?(?:command|bash)-[a-z]+>")
_ESCAPED_SPACE = re.compile(r"\\[nrt]")


def tool_text(type: str, payload: Any) -> str:
    """A call's name and the values of its arguments, or the output of a tool or a command."""
    if not isinstance(payload, dict):
        value = payload
    elif type == TOOL_CALL:
        value = [payload.get("name"), _decoded(payload.get("arguments"))]
    elif type == TOOL_RESULT:
        value = payload.get("output")
    else:
        value = _COMMAND_TAG.sub(" ", payload_text(payload))
    text = _shortened(value if isinstance(value, str) else "\n".join(_values(value)))
    if text.startswith(('{"', '[{"')):  # in JSON, the n of a line break would join the next word
        text = _ESCAPED_SPACE.sub(" ", text)
    return payload_text(text)


def command_text(payload: Any) -> str:
    """Without the tags in which an agent's program wraps it."""
    name = payload.get("name") if isinstance(payload, dict) else None
    text = _shortened(_COMMAND_TAG.sub(" ", payload_text(payload)))
    return f"{name} {text}" if isinstance(name, str) and name not in text else text


def _shortened(text: str) -> str:
    half = SEARCHED_CHARACTERS // 2
    return text if len(text) <= SEARCHED_CHARACTERS else f"{text[:half]} ... {text[-half:]}"


def _decoded(arguments: Any) -> Any:
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            return json.loads(arguments)
    return arguments


def _values(value: Any) -> Iterator[str]:
    """Its strings and numbers in order, without images or the labels of content blocks."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, list):
            waiting += reversed(value)
        elif isinstance(value, dict):
            if value.get("type") == "text" and "text" in value:
                waiting.append(value["text"])
            elif value.get("type") not in _MEDIA:
                waiting += reversed(value.values())
        elif type(value) in (int, float):
            yield str(value)
