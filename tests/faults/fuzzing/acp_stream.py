"""A short connection with one of each message that the ACP recorder acts on."""

import json
import re

from .mutating import as_input, damaged, from_input
from .oddities import SCRATCH

EDITOR, AGENT = 0, 1
_TEXT = {"type": "text", "text": "Hello"}
_CALL = {"toolCallId": "c", "title": "run", "rawInput": {"description": "d"}, "status": "pending"}
_SHOWN = [{"type": "content", "content": _TEXT}, {"type": "terminal", "terminalId": "t"}]
_MODEL = {"configOptions": [{"category": "model", "currentValue": "m"}]}


def _request(side, number, method, **params):
    return [side, {"id": number, "method": method, "params": {"sessionId": "s", **params}}]


def _answer(side, number, **result):
    return [side, {"id": number, "result": result}]


def _update(kind, **fields):
    params = {"sessionId": "s", "update": {"sessionUpdate": kind, **fields}}
    return [AGENT, {"method": "session/update", "params": params}]


_MESSAGES = [
    _request(EDITOR, 1, "initialize"),
    _answer(AGENT, 1, agentInfo={"name": "some"}),
    _request(EDITOR, 2, "session/load", cwd=SCRATCH),
    _answer(AGENT, 2, **_MODEL),
    _request(EDITOR, 3, "session/prompt", prompt=[_TEXT]),
    _update("agent_thought_chunk", content=_TEXT),
    _update("agent_message_chunk", content=_TEXT, messageId="m"),
    _update("plan", entries=[]),
    _update("tool_call", **_CALL, _meta={"terminal_output": {"data": ""}}),
    _request(AGENT, 1, "session/request_permission", toolCall=_CALL),
    _answer(EDITOR, 1, outcome={"outcome": "cancelled"}),
    _request(AGENT, 2, "terminal/output", terminalId="t"),
    _answer(EDITOR, 2, output="out"),
    _request(EDITOR, 4, "session/prompt", prompt=[_TEXT]),
    _update("tool_call_update", toolCallId="c", status="completed", content=_SHOWN),
    _update("usage_update", cost={"amount": 1, "currency": "USD"}),
    _answer(AGENT, 3, stopReason="end_turn", usage={"inputTokens": 2, "totalTokens": 2}),
    [AGENT, {"id": 4, "error": {"message": "No"}}],
]
SEED = as_input("acp", _MESSAGES)


def lines(data, folder):
    """Who sends each line of an input, and its bytes. The damage is done to one of them."""
    damage, _, document = from_input(data, folder)
    messages = [one for one in document if type(one) is list and len(one) == 2]
    for number, (side, message) in enumerate(messages):
        line = f"{json.dumps(message)}\n".encode()
        is_chosen = number == damage % len(messages)
        yield AGENT if side else EDITOR, damaged(line, damage) if is_chosen else line


def faults_in(log):
    """The proxy's complaints, other than of a value that is past a limit or of a missing folder."""
    allowed = "cannot be stored as JSON|has no checkpoint"
    return [line for line in log.splitlines() if not re.search(allowed, line)]
