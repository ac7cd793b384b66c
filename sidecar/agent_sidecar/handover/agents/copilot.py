"""An event log of Copilot's command line."""

from collections.abc import Iterator

from ...formats.homes import COPILOT_LOG, home_of
from ...formats.jsonl import Record
from ..dialogue import Message, Prompt
from ..new_session import WRITER, NewSession, Written, new_id


def write(new: NewSession) -> Written:
    session = new_id()
    start = {"sessionId": session, "version": 1, "producer": WRITER, "copilotVersion": "0.0.0"}
    start |= {"startTime": new.timestamp, "context": {"cwd": str(new.folder)}, **new.mark(session)}
    events = [("session.start", start), *(one for m in new.messages for one in _events(m))]
    records = ({"type": kind, "data": data} for kind, data in events)
    path = home_of("copilot") / "session-state" / session / COPILOT_LOG
    new.write_lines(path, new.chained(records, "id", "parentId"))
    return Written(session, ["copilot", f"--resume={session}"])


def _events(message: Message) -> Iterator[tuple[str, Record]]:
    if isinstance(message, Prompt):
        yield "user.message", {"content": message.text}
        return
    calls = [
        {"toolCallId": call.id, "name": call.name, "arguments": call.arguments}
        for call in message.calls
    ]
    answer = {"messageId": new_id(), "content": message.text, "toolRequests": calls}
    yield "assistant.message", answer
    for call in message.calls:
        key, field = ("error", "message") if call.failed else ("result", "content")
        result = {"toolCallId": call.id, "success": not call.failed, key: {field: call.output}}
        yield "tool.execution_complete", result
