"""A short transcript in each tool's format, with most kinds of record."""

from .oddities import SCRATCH

_FILE = f"{SCRATCH}/a.py"
_AT = {"timestamp": "2025-01-02T03:04:05.678Z"}


def _text(text):
    return [{"type": "text", "text": text}]


def _claude(name, parent, role, content, message=(), **fields):
    chain = {"uuid": name, "parentUuid": parent, "sessionId": "s", "cwd": SCRATCH}
    body = {"role": role, "content": content, **dict(message)}
    return {"type": role, **chain, **_AT, "message": body, **fields}


def _codex(kind, **payload):
    return {"type": kind, **_AT, "payload": payload}


def _copilot(name, kind, **data):
    return {"id": name, "type": kind, **_AT, "data": data}


def _pi(name, parent, **message):
    return {"type": "message", "id": name, "parentId": parent, **_AT, "message": message}


_REPLY = {"id": "m", "model": "m1", "usage": {"input_tokens": 3, "output_tokens": 4}}
_CALL = {"id": "c", "name": "write"}
_EDIT = {"filePath": _FILE, "originalFile": "a\n", "oldString": "a", "newString": "b"}
_TOKENS = {"input_tokens": 5, "cached_input_tokens": 1, "output_tokens": 2}
_COUNTS = {"total_token_usage": _TOKENS, "last_token_usage": _TOKENS}
_ADDED = {_FILE: {"type": "add", "content": "a\n"}}
_WRITE = {"path": _FILE, "content": "a\n", "file_text": "a\n"}
_CREATE = {"toolCallId": "c", "name": "create", "arguments": _WRITE}
_RESULT = {"type": "tool_result", "tool_use_id": "c", "content": "ok"}

CLAUDE_CODE = [
    _claude("1", None, "user", "hello"),
    _claude("2", "1", "assistant", [{"type": "tool_use", **_CALL, "input": _WRITE}], _REPLY),
    _claude("3", "2", "user", [_RESULT], toolUseResult={**_EDIT, "agentId": "a"}),
    _claude("4", None, "user", "look", isSidechain=True, agentId="a"),
    _claude("5", "3", "user", "<command-name>go</command-name>"),
    _claude("6", "5", "assistant", [{"thinking": "hm"}, *_text("done")], costUSD=0.5),
    _claude("7", "3", "user", _text("another way")),
    _claude("8", "7", "user", "so far", isCompactSummary=True),
    {"type": "summary", "leafUuid": "8", "summary": "A title"},
]
CODEX = [
    _codex("session_meta", id="s", cwd=SCRATCH, model_provider="p", model="m1"),
    _codex("event_msg", type="user_message", message="hello", images=["i"]),
    _codex("response_item", type="reasoning", summary=_text("hm")),
    _codex("response_item", type="function_call", call_id="c", name="sh", arguments='{"a":1}'),
    _codex("response_item", type="function_call_output", call_id="c", output="Exit code: 1"),
    _codex("event_msg", type="patch_apply_end", call_id="c", success=True, changes=_ADDED),
    _codex("response_item", type="message", role="assistant", content=_text("done")),
    _codex("event_msg", type="token_count", info=_COUNTS),
    _codex("event_msg", type="thread_rolled_back", num_turns=1),
    _codex("compacted", message="so far"),
]
COPILOT = [
    _copilot("1", "session.start", sessionId="s", context={"cwd": SCRATCH}, selectedModel="m1"),
    _copilot("2", "user.message", content="hello", attachments=[{"type": "file"}]),
    _copilot("3", "assistant.message", content="so", toolRequests=[_CREATE], outputTokens=2),
    _copilot("4", "subagent.started", toolCallId="c", agentName="scout"),
    _copilot("5", "user.message", content="look", parentToolCallId="c"),
    _copilot("6", "subagent.completed", toolCallId="c"),
    _copilot("7", "tool.execution_complete", toolCallId="c", success=True, result={"content": "k"}),
    _copilot("8", "session.compaction_complete", summaryContent="so far"),
    _copilot("9", "session.shutdown", modelMetrics={"m1": {"usage": {"inputTokens": 9}}}),
]
PI = [
    {"type": "session", "id": "s", "cwd": SCRATCH, **_AT},
    _pi("1", None, role="user", content=_text("hello")),
    _pi("2", "1", role="assistant", content=[{"type": "toolCall", **_CALL, "arguments": _WRITE}]),
    _pi("3", "2", role="toolResult", toolCallId="c", content=_text("ok"), isError=False),
    _pi("4", "3", role="assistant", stopReason="error", usage={"input": 1, "cost": {"total": 0.5}}),
    _pi("5", "3", role="user", content="another way"),
    {"type": "compaction", "id": "6", "parentId": "5", "summary": "so", "firstKeptEntryId": "3"},
    {"type": "session_info", "id": "7", "parentId": "6", "name": "A title"},
]
