"""Our hooks in the text of an agent's JSON settings."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from . import jsonc
from .entry import Entry, portable_line
from .jsonc import Where
from .payloads import EVENTS

_SECONDS = 30
"""More than the hook's own deadline, so that the hook can note why it gave up."""
_CODEX_AT_MOST = {"Interrupt": 3, "SessionEnd": 3}  # it warns at each start about any more


class Hook(NamedTuple):
    event: str
    where: Where
    fields: dict[str, Any]
    line: str


def new_text(tool: str) -> str:
    return '{\n  "version": 1\n}\n' if tool == "copilot" else "{}\n"


def ours(text: str, tool: str) -> list[Hook]:
    """Raises ValueError for settings that cannot be parsed, as all of these functions do."""
    return [hook for hook in _hooks(text, tool) if _is_ours(hook.line, tool)]


def add(text: str, tool: str, line: str) -> str:
    """Ours go last, since Codex knows the hooks that it has approved by their positions."""
    for hook in ours(text, tool):
        if hook.line != line:
            text = jsonc.replace(text, (*hook.where, _command_key(tool)), json.dumps(line))
    if "hooks" not in jsonc.parse(text):
        text = jsonc.append(text, (), {}, "hooks")
    present, events = {hook.event for hook in ours(text, tool)}, _events(text)
    for event in (event for event in EVENTS[tool] if event not in present):
        element = _element(tool, event, line)
        if event not in events:
            text = jsonc.append(text, ("hooks",), [element], event)
        elif isinstance(events[event], list):
            text = jsonc.append(text, ("hooks", event), element)
        else:
            raise ValueError(f'its "{event}" is not a list')
    return text


def empty_parts(text: str) -> dict[str, str]:
    """The empty objects and lists that `add` may fill, as they are written, for `remove`."""
    settings = jsonc.parse(text)
    parts: dict[Where, Any] = {(): settings, ("hooks",): settings.get("hooks")}
    parts |= {("hooks", event): value for event, value in _events(text).items()}
    written = {where: jsonc.source(text, where) for where, v in parts.items() if v in ([], {})}
    return {_name(where): source for where, source in written.items() if jsonc.is_blank(source)}


def remove(text: str, tool: str, were_empty: dict[str, str]) -> str:
    """What this empties goes too, unless it was there before."""
    while hooks := ours(text, tool):
        where = hooks[-1].where
        text = jsonc.remove(text, where)
        if len(where) > 3 and jsonc.is_blank(jsonc.source(text, where[:-1])):
            text = jsonc.remove(text, where[:3])  # the group that held it
        for above in (where[:2], where[:1], ()):
            if not jsonc.is_blank(jsonc.source(text, above)):
                break
            if _name(above) in were_empty or not above:
                text = jsonc.replace(text, above, were_empty.get(_name(above), "{}"))
                break
            text = jsonc.remove(text, above)
    return text


def _element(tool: str, event: str, line: str) -> dict[str, Any]:
    hook = {"type": "command", _command_key(tool): line}
    match tool:
        case "copilot":
            return {**hook, "timeoutSec": _SECONDS}
        case "gemini":
            timeout = _SECONDS * 1000
        case "codex":
            timeout = _CODEX_AT_MOST.get(event, _SECONDS)
        case _:
            timeout = _SECONDS
    return {"hooks": [{**hook, "timeout": timeout}]}


def _events(text: str) -> dict[str, Any]:
    if not isinstance(settings := jsonc.parse(text), dict):
        raise ValueError("it is not a JSON object")
    if not isinstance(events := settings.get("hooks", {}), dict):
        raise ValueError('its "hooks" is not an object')
    return events


def _hooks(text: str, tool: str) -> Iterator[Hook]:
    """Copilot lists its hooks directly, and the others in groups."""
    for event, elements in _events(text).items():
        found = _objects(elements, ("hooks", event))
        if tool != "copilot":
            found = [
                one for at, group in found for one in _objects(group.get("hooks"), (*at, "hooks"))
            ]
        for where, fields in found:
            if isinstance(line := fields.get(_command_key(tool)), str):
                yield Hook(event, where, fields, line)


def _objects(elements: Any, where: Where) -> list[tuple[Where, dict[str, Any]]]:
    numbered = enumerate(elements if isinstance(elements, list) else [])
    return [((*where, index), one) for index, one in numbered if isinstance(one, dict)]


def _is_ours(line: str, tool: str) -> bool:
    entry = Entry.from_line(line)
    return entry.tool == tool if entry else line == portable_line(tool)


def _command_key(tool: str) -> str:
    return "bash" if tool == "copilot" else "command"


def _name(where: Where) -> str:
    return "/".join(map(str, where))
