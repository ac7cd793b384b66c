"""A rollout of Codex's. The model is given its items, and the person is shown its events."""

from collections.abc import Iterator

from agent_sidecar_protocol.framing import to_json

from ...formats.homes import home_of
from ...formats.jsonl import Record
from ..dialogue import Call, Message, Prompt
from ..new_session import WRITER, NewSession, Written, new_id

_ITEM, _EVENT = "response_item", "event_msg"
_TAKE_PLAIN_TEXT = ("apply_patch", "exec")


def write(new: NewSession) -> Written:
    session = new_id()
    # It names no provider: one that is not configured would stop the resume.
    meta = {"id": session, "timestamp": new.timestamp, "cwd": str(new.folder), "source": "cli"}
    meta |= {"originator": WRITER, "cli_version": "0.0.0", **new.mark(session)}
    payloads = [("session_meta", meta), *(one for m in new.messages for one in _payloads(m))]
    name = f"{new.time.astimezone():%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{session}.jsonl"
    new.write_lines(
        home_of("codex") / "sessions" / name,
        ({"timestamp": new.timestamp, "type": kind, "payload": one} for kind, one in payloads),
    )
    return Written(session, ["codex", "resume", session])


def _payloads(message: Message) -> Iterator[tuple[str, Record]]:
    if isinstance(message, Prompt):
        content = [{"type": "input_text", "text": message.text}]
        yield _ITEM, {"type": "message", "role": "user", "content": content}
        yield _EVENT, {"type": "user_message", "message": message.text}
        return
    if message.text:
        content = [{"type": "output_text", "text": message.text}]
        phase = {"phase": "commentary" if message.calls else "final_answer"}
        yield _ITEM, {"type": "message", "role": "assistant", "content": content, **phase}
        yield _EVENT, {"type": "agent_message", "message": message.text, **phase}
    asked = list(map(_asked, message.calls))
    yield from ((_ITEM, item) for item in asked)
    for item, call in zip(asked, message.calls, strict=True):
        output = f"[Error]\n{call.output}" if call.failed else call.output  # there is no flag
        yield _ITEM, {"type": f"{item['type']}_output", "call_id": call.id, "output": output}


def _asked(call: Call) -> Record:
    """Codex's own tools keep their form, since the model imitates its earlier calls."""
    named, text = {"call_id": call.id, "name": call.name}, call.arguments.get("input")
    if call.name in _TAKE_PLAIN_TEXT and isinstance(text, str) and len(call.arguments) == 1:
        return {"type": "custom_tool_call", **named, "input": text}
    return {"type": "function_call", **named, "arguments": to_json(call.arguments)}
