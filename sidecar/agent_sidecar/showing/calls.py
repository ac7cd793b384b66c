"""A tool call as one telling line, with its other arguments and its result beneath."""

from typing import Any

from . import diffs
from .entries import Entry, short
from .values import decoded, first, get, items, media, words

NO_RESULT = "no result"

_TELLING = ("command", "cmd", "pattern", "query", "url", *diffs.PATHS, "description", "prompt")
_SUBAGENTS = ("task", "agent", "spawn_agent", "subagent", "invoke_agent")
_STATUSES = {"": "", "ok": "", "success": "", "completed": "", "error": "failed"}
_MARKS = {"completed": "☑", "in_progress": "◩"}


def of_call(payload: Any, folder: str) -> Entry:
    name, arguments = first(payload, "name") or "Tool", decoded(get(payload, "arguments"))
    entry = Entry("tool", short(name), status=NO_RESULT)
    entry.diffs = diffs.of_call(name, arguments, get(payload, "diffs"))
    if not isinstance(arguments, dict):
        arguments = {"input": arguments}
    if steps := items(arguments.get("todos") or arguments.get("plan")):
        entry.subject, entry.details = plan(steps)
        return entry
    rest = {k: v for k, v in arguments.items() if not (entry.diffs and k in diffs.CONTENT_KEYS)}
    if name.lower() in _SUBAGENTS:
        entry.kind, entry.label = "subagent", "Subagent"
    key = next((key for key in _TELLING if rest.get(key)), None)
    if key is None:
        paths = ", ".join(relative(diff.path, folder) for diff in entry.diffs)
        told = paths or first(payload, "title") or words(rest).replace("\n", ", ")
    elif isinstance(rest[key], list):
        told = " ".join(map(words, rest[key]))
    else:
        told = relative(words(rest[key]), folder if key in diffs.PATHS else "")
    entry.subject = short(told)
    if key and entry.subject == told:
        del rest[key]
    entry.details = words(rest)
    return entry


def answer(entry: Entry, payload: Any) -> None:
    entry.status = status(payload)
    output = get(payload, "output") if isinstance(payload, dict) else payload
    marks = map(media, items(get(payload, "attachments")))
    entry.output = "\n".join(filter(None, (words(output), *marks)))
    if entry.status and entry.diffs:  # what was asked for must not look as if it had been done
        entry.diffs = [diff._replace(note="asked for") for diff in entry.diffs]


def status(payload: Any) -> str:
    given = first(payload, "status")
    return _STATUSES.get(given, short(given))


def plan(steps: list[Any]) -> tuple[str, str]:
    """How far it has got, and a line for each step."""
    states = [first(step, "status") for step in steps]
    texts = (first(one, "content", "step", "description", "title") or words(one) for one in steps)
    lines = (f"{_MARKS.get(state, '☐')} {text}" for state, text in zip(states, texts, strict=True))
    return f"{states.count('completed')} of {len(steps)} done", "\n".join(lines)


def relative(path: str, folder: str) -> str:
    is_inside = folder and path.startswith((f"{folder}/", f"{folder}\\"))
    return path[len(folder) + 1 :] if is_inside else path
