"""A session file of pi's."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ...formats.homes import home_of
from ...formats.jsonl import Record
from ..dialogue import Message, Prompt
from ..new_session import WRITER, NewSession, Written, new_id

_NOTHING = dict.fromkeys(["input", "output", "cacheRead", "cacheWrite"], 0)
# pi cannot load an answer without these. It goes on with its own default model.
_UNKNOWN_MODEL = {
    "api": WRITER,
    "provider": WRITER,
    "model": "handed-over",
    "usage": {**_NOTHING, "totalTokens": 0, "cost": {**_NOTHING, "total": 0}},
}


def write(new: NewSession) -> Written:
    session = new_id()
    header = {"type": "session", "version": 3, "id": session, "timestamp": new.timestamp}
    header |= {"cwd": str(new.folder), **new.mark(session)}
    entries = (
        {"type": "message", "message": said | {"timestamp": new.milliseconds}}
        for message in new.messages
        for said in _messages(message)
    )
    path = _sessions_of(new.folder) / f"{re.sub('[:.]', '-', new.timestamp)}_{session}.jsonl"
    new.write_lines(path, [header, *new.chained(entries, "id", "parentId")])
    # By its path, pi finds it even where its settings name another folder for sessions.
    return Written(session, ["pi", "--session", str(path)])


def _sessions_of(project: Path) -> Path:
    if chosen := os.environ.get("PI_CODING_AGENT_SESSION_DIR"):
        return Path(chosen).expanduser().absolute()
    name = re.sub(r"[/\\:]", "-", re.sub(r"^[/\\]", "", str(project)))
    return home_of("pi") / "sessions" / f"--{name}--"


def _messages(message: Message) -> Iterator[Record]:
    if isinstance(message, Prompt):
        yield {"role": "user", "content": _text(message.text)}
        return
    calls = [
        {"type": "toolCall", "id": call.id, "name": call.name, "arguments": call.arguments}
        for call in message.calls
    ]
    content, stop = [*_text(message.text), *calls], "toolUse" if calls else "stop"
    yield {"role": "assistant", "content": content, "stopReason": stop, **_UNKNOWN_MODEL}
    for call in message.calls:
        about = {"toolCallId": call.id, "toolName": call.name, "isError": call.failed}
        yield {"role": "toolResult", "content": _text(call.output), **about}


def _text(text: str) -> list[Record]:
    return [{"type": "text", "text": text}] if text else []
