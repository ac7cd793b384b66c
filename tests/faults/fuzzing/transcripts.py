"""A short session in each form that is imported, with most kinds of record."""

from .oddities import SCRATCH

SESSION = "01000000-0000-7000-8000-000000000000"
_OTHER = "02000000-0000-7000-8000-000000000000"
_FILE = f"{SCRATCH}/a.py"
_MILLISECONDS = 1_735_787_045_678
_AT = {"timestamp": "2025-01-02T03:04:05.678Z"}


def _text(text):
    return [{"type": "text", "text": text}]


def _claude(name, parent, role, content, message=(), **fields):
    chain = {"uuid": name, "parentUuid": parent, "sessionId": SESSION, "cwd": SCRATCH}
    body = {"role": role, "content": content, **dict(message)}
    return {"type": role, **chain, **_AT, "message": body, **fields}


def _codex(kind, **payload):
    return {"type": kind, **_AT, "payload": payload}


def _copilot(name, kind, **data):
    return {"id": name, "type": kind, **_AT, "data": data}


def _pi(name, parent, **message):
    return {"type": "message", "id": name, "parentId": parent, **_AT, "message": message}


def _gemini(name, kind, content, **fields):
    return {"id": name, "type": kind, **_AT, "content": content, **fields}


def _tool_part(call, tool, arguments, **metadata):
    state = {"status": "completed", "input": arguments, "output": "ok", "metadata": metadata}
    return {"type": "tool", "callID": call, "tool": tool, "state": state}


def _opencode(name, role, parts, **info):
    time = {"created": _MILLISECONDS + int(name), "completed": _MILLISECONDS + 9}
    return {"info": {"id": name, "role": role, "time": time, **info}, "parts": parts}


_REPLY = {"id": "m", "model": "m1", "usage": {"input_tokens": 3, "output_tokens": 4}}
_CALL = {"id": "c", "name": "write"}
_EDIT = {"filePath": _FILE, "originalFile": "a\n", "oldString": "a", "newString": "b"}
_TOKENS = {"input_tokens": 5, "cached_input_tokens": 1, "output_tokens": 2}
_COUNTS = {"total_token_usage": _TOKENS, "last_token_usage": _TOKENS}
_ADDED = {_FILE: {"type": "add", "content": "a\n"}}
_WRITE = {"path": _FILE, "content": "a\n", "file_text": "a\n"}
_CREATE = {"toolCallId": "c", "name": "create", "arguments": _WRITE}
_RESULT = {"type": "tool_result", "tool_use_id": "c", "content": "ok"}
_HUNK = "@@ -1 +1 @@\n-a\n+b\n"
_PATCH = f"*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n{_HUNK}*** End Patch"
_IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}}
_MARK = {"handedOverBySidecar": {"source": "earlier", "session": _OTHER}}

_STRUCTURED = [{"oldStart": 1, "newStart": 1, "lines": ["-a", "+b"]}]
_USE = {"type": "tool_use", "id": "c", "name": "Edit", "input": _WRITE}
_CLAUDE_CODE = [
    _claude("1", None, "user", [*_text("hello"), _IMAGE]),
    _claude("2", "1", "assistant", [_USE], _REPLY),
    _claude("3", "2", "user", [_RESULT], toolUseResult={**_EDIT, "structuredPatch": _STRUCTURED}),
    _claude("4", None, "user", "look", isSidechain=True, agentId="a"),
    _claude("5", "3", "user", "<command-name>go</command-name>"),
    _claude("6", "5", "assistant", [{"thinking": "hm"}, *_text("done")], costUSD=0.5),
    _claude("7", "3", "user", _text("another way")),
    {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "and this"}},
    _claude("8", "7", "user", [_RESULT], toolUseResult={"agentId": "b"}),
    _claude("9", "8", "user", "so far", isCompactSummary=True),
    {"type": "summary", "leafUuid": "9", "summary": "A title"},
    {"type": "custom-title", "customTitle": "A name"},
]
_CLAUDE_SUBAGENT = f".claude/projects/p/{SESSION}/subagents/agent-b"

_CODEX = [
    _codex("session_meta", id=SESSION, cwd=SCRATCH, model_provider="p", model="m1"),
    _codex("event_msg", type="user_message", message="hello", images=["i"]),
    _codex("response_item", type="reasoning", summary=_text("hm"), encrypted_content="e"),
    _codex("response_item", type="function_call", call_id="c", name="sh", arguments='{"a":1}'),
    _codex("response_item", type="function_call_output", call_id="c", output="Exit code: 1"),
    _codex("event_msg", type="patch_apply_end", call_id="c", success=True, changes=_ADDED),
    _codex("response_item", type="message", role="assistant", content=_text("done")),
    _codex("event_msg", type="token_count", info=_COUNTS),
    _codex("event_msg", type="thread_rolled_back", num_turns=1),
    _codex("compacted", message="so far"),
]
_BASE = {"thread_id": SESSION, "end_ordinal_exclusive": 2}
_CHANGED = {"id": "c", "type": "FileChange", "changes": {_FILE: {"unified_diff": _HUNK}}}
_CODEX_FORK = [
    _codex("session_meta", id=_OTHER, cwd=SCRATCH, forked_from_id=SESSION, history_base=_BASE),
    _codex("event_msg", type="task_started", turn_id="t"),
    _codex("turn_context", cwd=SCRATCH, model="m2"),
    _codex("event_msg", type="item_completed", item={"type": "UserMessage", "content": "hello"}),
    _codex("response_item", type="custom_tool_call", call_id="d", name="apply_patch", input=_PATCH),
    _codex("response_item", type="custom_tool_call_output", call_id="d", output="Success"),
    _codex("event_msg", type="item_completed", item=_CHANGED),
    _codex("token_usage_record", usage=_TOKENS),
    _codex("event_msg", type="task_complete", error={"message": "No"}),
]

_COPILOT = [
    _copilot("1", "session.start", sessionId=SESSION, context={"cwd": SCRATCH}, selectedModel="m"),
    _copilot("2", "user.message", content="hello", attachments=[{"type": "file"}]),
    _copilot("3", "assistant.message", content="so", toolRequests=[_CREATE], outputTokens=2),
    _copilot("4", "subagent.started", toolCallId="c", agentName="scout"),
    _copilot("5", "user.message", content="look", parentToolCallId="c"),
    _copilot("6", "subagent.completed", toolCallId="c"),
    _copilot("7", "tool.execution_complete", toolCallId="c", success=True, result={"content": "k"}),
    _copilot("8", "session.compaction_complete", summaryContent="so far"),
    _copilot("9", "session.shutdown", modelMetrics={"m1": {"usage": {"inputTokens": 9}}}),
]

_REPLACE = {"path": "a.py", "edits": [{"oldText": "a", "newText": "b"}]}
_PI_EDIT = {"type": "toolCall", "id": "d", "name": "edit", "arguments": _REPLACE}
_PI = [
    {"type": "session", "id": SESSION, "cwd": SCRATCH, **_AT},
    _pi("1", None, role="user", content=_text("hello")),
    _pi("2", "1", role="assistant", content=[{"type": "toolCall", **_CALL, "arguments": _WRITE}]),
    _pi("3", "2", role="toolResult", toolCallId="c", content=_text("ok"), isError=False),
    _pi("4", "3", role="assistant", stopReason="error", usage={"input": 1, "cost": {"total": 0.5}}),
    _pi("5", "3", role="user", content="another way"),
    {"type": "compaction", "id": "6", "parentId": "5", "summary": "so", "firstKeptEntryId": "3"},
    {"type": "session_info", "id": "7", "parentId": "6", "name": "A title"},
    _pi("8", "7", role="assistant", content=[_PI_EDIT], stopReason="toolUse"),
    _pi("9", "8", role="toolResult", toolCallId="d", details={"diff": "-1 a\n+1 b"}),
    _pi("10", "9", role="bashExecution", command="ls", output="a.py"),
    {"type": "context_edit", "id": "11", "parentId": "10", "targetId": "10", "replacement": None},
]
_PI_HANDED_OVER = [
    {"type": "session", "id": _OTHER, "cwd": SCRATCH, **_AT, **_MARK},
    _pi("1", None, role="user", content=_text("hello")),
]

_HEADER = {"sessionId": SESSION, "projectHash": "0", "startTime": _AT["timestamp"]}
_ANSWER = [{"functionResponse": {"id": "c", "response": {"output": "ok"}}}]
_SHOWN = {"filePath": _FILE, "originalContent": "a\n", "newContent": "b\n"}
_MADE = {"id": "c", "name": "replace", "args": _WRITE, "status": "success", "result": _ANSWER}
_THOUGHTS = [{"subject": "So", "description": "hm"}]
_GEMINI_MESSAGES = [
    _gemini("1", "user", [{"text": "hello"}, {"inlineData": {"data": "AA=="}}]),
    _gemini("2", "gemini", "so", model="m1", tokens={"input": 3}, thoughts=_THOUGHTS),
    _gemini("2", "gemini", "so", model="m1", toolCalls=[_MADE | {"resultDisplay": _SHOWN}]),
    _gemini("3", "user", _ANSWER),
    _gemini("4", "user", "another way"),
    _gemini("5", "error", "No"),
]
_COMPACTED = [
    _gemini("6", "user", "so far"),
    _gemini("7", "gemini", "Got it. Thanks for the additional context!"),
    _gemini("8", "user", "kept"),
]
_GEMINI = [
    _HEADER,
    *_GEMINI_MESSAGES,
    {"$rewindTo": "4"},
    {"$set": {"messages": _COMPACTED, "summary": "A title"}},
]

_THOUGHT = {"type": "reasoning", "text": "hm", "metadata": {"anthropic": {"signature": "s"}}}
_TOOLS = [
    _tool_part("c", "edit", {"filePath": _FILE}, diff=_HUNK),
    _tool_part("d", "apply_patch", {"patchText": _PATCH}),
    _tool_part("e", "task", {"subagent_type": "scout"}, sessionId="ses_child"),
]
_OPENCODE = [
    _opencode("1", "user", [*_text("hello"), {"type": "file", "url": "a.py"}]),
    _opencode("2", "assistant", [_THOUGHT, *_TOOLS], modelID="m1", tokens={"input": 3}, cost=0.5),
    _opencode("3", "assistant", _text("so far"), summary=True),
    _opencode("4", "user", _text("another way")),
    _opencode("5", "assistant", [], error={"name": "Failed"}),
]
_ABOUT = {"directory": SCRATCH, "title": "A title", "version": "1", "revert": {"messageID": "4"}}
_OPENCODE_TABLES = {
    "session": [
        {"id": SESSION, "parent_id": None, "time_created": _MILLISECONDS, **_ABOUT},
        {"id": "ses_child", "parent_id": SESSION, "time_created": _MILLISECONDS + 1},
    ],
    "message": [
        {"id": f"{at}", "session_id": SESSION, "time_created": at, "time_updated": at}
        | {"data": message["info"]}
        for at, message in enumerate(_OPENCODE, 1)
    ],
    "part": [
        {"id": f"{at}-{place}", "message_id": f"{at}", "data": part}
        for at, message in enumerate(_OPENCODE, 1)
        for place, part in enumerate(message["parts"])
    ],
}

_OF_CALL = {"turn_id": "t", "tool_call_id": "c"}
_VSCODE_TABLES = {
    "turns": [{"id": "t", "event_id": "e", "checkpoint_ref": "r"}, {"id": "u"}],
    "file_edits": [
        {**_OF_CALL, "file_path": _FILE, "edit_type": "rename", "original_path": "b.py"}
        | {"before_content": "a\n", "after_content": True, "added_lines": 1, "removed_lines": 1}
    ],
    "turn_usage": [{"turn_id": "t", "usage": {"inputTokens": 3}}],
    "turn_delegation": [{"turn_id": "t", "delegation": "{}"}],
    "turn_workspace_transition": [{"turn_id": "u", "transition": "{}"}],
    "terminal_outputs": [{**_OF_CALL, "output": "ok"}],
    "local_turns": [
        {"turn_id": "l", "chat_uri": "chat:/", "anchor_turn_id": "t", "seq": 1}
        | {"payload": {"id": "l", "message": {"text": "hello"}}}
    ],
    "session_metadata": [{"key": "customTitle", "value": "A title"}],
    "chat_drafts": [{"chat_uri": "chat:/", "draft": {"text": "so"}}],
    "reviewed_files": [{"uri": "file:///a.py", "nonce": "1"}],
}

SOURCES = {
    "claude-code": {
        f".claude/projects/p/{SESSION}.jsonl": _CLAUDE_CODE,
        f"{_CLAUDE_SUBAGENT}.jsonl": [
            _claude("1", None, "user", "look", isSidechain=True, agentId="b")
        ],
        f"{_CLAUDE_SUBAGENT}.meta.json": {"agentType": "scout", "description": "Look"},
    },
    "codex": {
        f".codex/sessions/rollout-1-{SESSION}.jsonl": _CODEX,
        f".codex/sessions/rollout-2-{_OTHER}.jsonl.zst": _CODEX_FORK,
        ".codex/session_index.jsonl": [{"id": SESSION, "thread_name": "A name"}],
    },
    "copilot": {
        f".copilot/session-state/{SESSION}/events.jsonl": _COPILOT,
        f".copilot/session-state/{SESSION}/workspace.yaml": {"name": "A", "user_named": "true"},
    },
    "gemini": {
        ".gemini/tmp/p/chats/session.jsonl": _GEMINI,
        ".gemini/tmp/p/.project_root": SCRATCH,
    },
    "gemini/json": {".gemini/tmp/p/chats/session.json": _HEADER | {"messages": _GEMINI_MESSAGES}},
    "opencode": {".local/share/opencode/opencode.db": _OPENCODE_TABLES},
    "opencode/json": {"export.json": {"info": {"id": "ses_1", **_ABOUT}, "messages": _OPENCODE}},
    "pi": {
        f".pi/agent/sessions/p/Z_{SESSION}.jsonl": _PI,
        f".pi/agent/sessions/p/Z_{_OTHER}.jsonl": _PI_HANDED_OVER,
    },
    "vscode": {"agentSessionData/s/session.db": _VSCODE_TABLES},
}
"""The files of each form, by their paths in a home folder. The first holds the main session."""
