"""A transcript of Claude Code's."""

import re
from collections.abc import Iterator

from ...formats.homes import home_of
from ...formats.jsonl import Record
from ..dialogue import Call, Message, Prompt
from ..new_session import NewSession, Written, new_id

_LONGEST_NAME = 200


def write(new: NewSession) -> Written:
    session = new_id()
    common = {"isSidechain": False, "sessionId": session, "cwd": str(new.folder)}
    records = [
        {"type": said["role"], **common, "message": said}
        for message in new.messages
        for said in _messages(message)
    ]
    records[0] |= new.mark(session)
    # JavaScript takes a character beyond U+FFFF for two.
    name = re.sub("[^A-Za-z0-9]", lambda c: "--" if c[0] > "\uffff" else "-", str(new.folder))
    path = home_of("claude-code") / "projects" / name[:_LONGEST_NAME] / f"{session}.jsonl"
    new.write_lines(path, new.chained(records, "uuid", "parentUuid"))
    # Claude ends a longer name with a hash of its own, and so must be told where the file is.
    is_found = len(name) <= _LONGEST_NAME
    return Written(session, ["claude", "--resume", session if is_found else str(path)])


def _messages(message: Message) -> Iterator[Record]:
    if isinstance(message, Prompt):
        yield {"role": "user", "content": message.text}
        return
    text = [{"type": "text", "text": message.text}] if message.text else []
    uses = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        for call in message.calls
    ]
    yield {
        "id": f"msg_{new_id().replace('-', '')}",
        "type": "message",
        "role": "assistant",
        "content": [*text, *uses],
        "stop_reason": "tool_use" if uses else "end_turn",
        "usage": {"input_tokens": 0, "output_tokens": 0},
    }
    if message.calls:
        yield {"role": "user", "content": list(map(_result, message.calls))}


def _result(call: Call) -> Record:
    about = {"tool_use_id": call.id, "content": call.output, "is_error": call.failed}
    return {"type": "tool_result", **about}
