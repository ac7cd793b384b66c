"""A session for people to read. Its text is always fenced or escaped, so it stays text."""

import json
import re
from collections.abc import Generator
from contextlib import closing

from agent_sidecar_protocol import Event
from agent_sidecar_protocol.framing import well_formed

from ..history.local_entries import LocalEntry, among, placed
from ..history.message_text import message_text
from ..history.turn_state import tool_name
from ..store import events, file_edits, local_turns, summary, turns
from ..store.database import Database
from .format import Format

_MAX_TOOL_CHARACTERS = 4000
_CONTROL = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f]")
_MARKUP = re.compile(r"[\\`*_\[\]<>&#|~$@{}]|:(?=//)|(?<=www)\.")


def _blocks(db: Database) -> Generator[str, None, None]:
    """The document, a paragraph at a time."""
    about = summary.read(db)
    yield f"# {_inline(about.title or about.id)}"
    facts = {"Session": about.id, "Folder": about.cwd, "Model": about.model}
    yield "\n".join(f"- {name}: {_inline(value)}" for name, value in facts.items() if value)
    real = turns.list_all(db)
    numbers = {turn.turn_id: number for number, turn in enumerate(real, 1)}
    current = None
    with closing(events.forward(db, 0)) as log:
        live = (event for event, _ in log if not event.abandoned)
        for item in among(live, real, placed(real, local_turns.list_all(db))):
            if isinstance(item, LocalEntry):
                current = None
                yield from ("## Local turn", _fenced(item.text))
            elif shown := _shown(item):
                if item.turn_id is not None and item.turn_id != current:
                    current = item.turn_id
                    yield f"## Turn {numbers[current]}"
                yield from shown
    if edits := file_edits.list_matching(db):
        yield "## Edited files"
        yield "\n".join(
            f"- Turn {numbers[edit.turn_id]}, {edit.kind}: {_inline(edit.file_path)}"
            for edit in edits
        )


def _shown(event: Event) -> tuple[str, ...]:
    match event.type:
        case events.MESSAGE if (text := message_text(event)).strip():
            role = events.field(event, "role")
            heading = role.capitalize() if isinstance(role, str) else "Message"
        case events.TOOL_CALL:
            heading, text = f"Call {tool_name(event)}", _excerpt(event, "arguments")
        case events.TOOL_RESULT:
            heading, text = f"Result {tool_name(event)}", _excerpt(event, "output")
        case events.COMPACTION:
            heading, text = "Summary so far", _text(event, "summary")
        case _:
            return ()
    return f"### {_inline(heading)}", _fenced(text)


def _text(event: Event, field: str) -> str:
    value = events.field(event, field)
    value = event.payload if value is None else value
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def _excerpt(event: Event, field: str) -> str:
    text = _text(event, field)
    if (rest := len(text) - _MAX_TOOL_CHARACTERS) > 0:
        return f"{text[:_MAX_TOOL_CHARACTERS]}\n[{rest} more characters]"
    return text


def _fenced(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`{3,}", text)), default=2) + 1)
    return f"{fence}text\n{_printable(text)}\n{fence}"


def _inline(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _printable(" ".join(text.split())))


def _printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", well_formed(re.sub(r"\r\n?", "\n", text)))


FORMAT = Format(name="markdown", write=lambda out: out.write_lines(_blocks(out.db), "\n\n"))
