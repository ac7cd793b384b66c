"""Warnings about payloads that do not fit their event's declared type."""

import difflib
import functools
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, get_args, get_origin, get_type_hints, is_typeddict

from agent_sidecar_protocol import NewEvent
from agent_sidecar_protocol.payloads import PAYLOADS

from ..store import events
from . import usage

_MAX_WARNINGS = 20
_MAX_KEY_LENGTH = 40
_KINDS: dict[Any, tuple[tuple[type, ...], str]] = {
    str: ((str,), "a string"),
    bool: ((bool,), "true or false"),
    int: ((int, float), "a number"),
    float: ((int, float), "a number"),
    list: ((list,), "a list"),
}


class _Key(NamedTuple):
    """Without `kinds` and `choices`, any value will do."""

    is_required: bool
    kinds: tuple[type, ...] = ()
    choices: tuple[str, ...] = ()
    expected: str = ""


def warnings(new: list[NewEvent]) -> list[str]:
    found = [
        f"events[{index}], a {event.type}: {problem}"
        for index, event in enumerate(new)
        if event.type in PAYLOADS
        for problem in _problems(event)
    ]
    if len(found) > _MAX_WARNINGS:
        found[_MAX_WARNINGS:] = [f"and {len(found) - _MAX_WARNINGS} more"]
    return found


def _problems(event: NewEvent) -> Iterator[str]:
    keys, payload = _keys_of(event.type), event.payload
    if not keys:
        return
    if not isinstance(payload, dict):
        yield f"its payload should be an object, with keys such as {next(iter(keys))!r}"
        return
    missing = [name for name, key in keys.items() if key.is_required and name not in payload]
    for name, value in payload.items():
        if (key := keys.get(name)) is None:
            if len(name) <= _MAX_KEY_LENGTH and (meant := _meant_by(event.type, name)):
                if meant not in payload:
                    yield f"the key {name!r} has no meaning: did you mean {meant!r}?"
                missing = [one for one in missing if one != meant]
        elif value is None and not key.is_required:
            continue
        elif (key.kinds and type(value) not in key.kinds) or (
            key.choices and value not in key.choices
        ):
            yield f"{name!r} should be {key.expected}"
    for name in missing:
        # A call's arguments may come later, and a message's content may have come as deltas.
        is_streamed = event.type == events.MESSAGE and event.id and name == "content"
        if not is_streamed and not (name == "arguments" and events.is_partial(payload)):
            yield f"the key {name!r} is missing"


@functools.cache
def _keys_of(type: str) -> dict[str, _Key]:
    if not is_typeddict(declared := PAYLOADS[type]):
        return {}
    hints = get_type_hints(declared)
    if type == events.USAGE:
        hints |= {name: float for names in usage.KEYS.values() for name in names}
    return {name: _key(hint, name in declared.__required_keys__) for name, hint in hints.items()}


def _key(hint: Any, is_required: bool) -> _Key:
    if get_origin(hint) is Literal:
        return _Key(is_required, (), get_args(hint), f"one of {', '.join(get_args(hint))}")
    kinds, expected = _KINDS.get(get_origin(hint) or hint, ((), ""))
    return _Key(is_required, kinds, (), expected)


@functools.lru_cache(maxsize=1024)
def _meant_by(type: str, name: str) -> str | None:
    """The declared key that this one nearly spells. A host's keys of its own are welcome."""
    declared = {one.lower(): one for one in _keys_of(type)}
    plain = name.lower().replace("_", "").replace("-", "")
    close = difflib.get_close_matches(plain, declared, n=1, cutoff=0.85)
    return declared[close[0]] if close else None
