"""A scripted model that speaks the APIs of Anthropic, OpenAI (Responses and Chat) and Gemini.

`python mock_model.py LOG COMMAND...` serves on loopback for as long as the command runs. A prompt
names its steps, as in `[steps: write shell]`, and the results since then say which one is next.
Requests are never counted, since agents also ask for titles, and retry. Each answer is logged,
and the conversation's latest request is kept beside the log.
"""

import json
import os
import re
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

PORT = 8099
ADDRESS = f"http://127.0.0.1:{PORT}"
FILE, WRITTEN, EDITED = "notes.txt", "first line\nold word\n", "first line\nnew word\n"
UNTRACKED = "untracked.bin"
RECALLED = "marmalade"
"""What the step `recall` searches the history for."""

_COMMANDS = {
    "shell": "echo printed by the shell",
    "fail": "echo no >&2; exit 3",
    "wreck": f"rm {UNTRACKED} && echo made by the shell > litter.txt",
}
_STEPS = re.compile(r"\[steps:([a-z ]*)\]")
_RESULT = re.compile(r'"type": "(tool_result|\w+_call_output)"|"functionResponse"|"role": "tool"')


class Answer(NamedTuple):
    text: str
    tool: str | None
    arguments: Any
    input_tokens: int
    output_tokens: int
    is_of_conversation: bool


def answer_to(request):
    history = request.get("messages") or request.get("input") or request.get("contents")
    steps, done = [], 0
    for item in history:
        text = json.dumps(item)
        done += len(_RESULT.findall(text))
        if item.get("role") == "user" and (found := _STEPS.findall(text)):
            steps, done = found[-1].split(), 0
    tools, tokens = _tools_of(request), (1000 + 10 * len(history), 20 + done)
    if not tools or (request.get("text") or {}).get("format"):
        return Answer('{"title": "A made-up title"}', None, None, *tokens, False)
    if done >= len(steps):
        return Answer(f"Done with {' and '.join(steps)}.", None, None, *tokens, True)
    return Answer(f"Now I will {steps[done]}.", *_call(steps[done], tools), *tokens, True)


def _tools_of(request):
    """The declaration of each tool on offer, by its name."""
    in_history = [tool for item in request.get("input", []) for tool in item.get("tools", [])]
    found = {}
    for group in (request.get("tools") or []) + in_history:
        prefix = f"{group['name']}/" if group.get("type") == "namespace" else ""
        members = group.get("functionDeclarations") or group.get("tools")
        for tool in members or [group.get("function", group)]:
            found[prefix + tool.get("name", "")] = tool
    return found


def _call(step, tools):
    """A step in the words of the agent that offers these tools."""
    choices = _choices(step, tools)
    if scripting := next((name for name in tools if name.split("/")[-1] == "exec"), None):
        if step == "recall":
            name = "ALL_TOOLS.find(tool => tool.name.endsWith('history_search')).name"
            return scripting, f"text(await tools[{name}]({json.dumps({'query': RECALLED})}))"
        name = "apply_patch" if "apply_patch" in choices else "exec_command"
        return scripting, f"text(await tools.{name}({json.dumps(choices[name])}))"
    return next((name, arguments) for name, arguments in choices.items() if name in tools)


def _choices(step, tools):
    path, old, new = os.path.abspath(FILE), "old word", "new word"
    is_opencode = "filePath" in json.dumps(tools.get("read"))
    target = {"filePath" if is_opencode else "path": path}
    match step:
        case "write":
            added = "".join(f"+{line}\n" for line in WRITTEN.splitlines())
            return {
                "Write": {"file_path": path, "content": WRITTEN},
                "write_file": {"file_path": path, "content": WRITTEN},
                "write": {**target, "content": WRITTEN},
                "create": {**target, "file_text": WRITTEN},
                "apply_patch": _patch(f"*** Add File: {FILE}\n{added}"),
            }
        case "recall":
            return {name: {"query": RECALLED} for name in tools if name.endswith("history_search")}
        case "read":
            return {
                "Read": {"file_path": path},
                "read_file": {"file_path": path},
                "read": target,
                "view": target,
                **_shell(f"cat {FILE}"),
            }
        case "edit":
            usual = {"file_path": path, "old_string": old, "new_string": new}
            if "view" in tools:
                change = {"old_str": old, "new_str": new}
            elif is_opencode:
                change = {"oldString": old, "newString": new}
            else:
                change = {"edits": [{"oldText": old, "newText": new}]}
            return {
                "Edit": usual,
                "replace": {**usual, "instruction": "Change one word."},
                "edit": target | change,
                "apply_patch": _patch(f"*** Update File: {FILE}\n@@\n-{old}\n+{new}\n"),
            }
    return _shell(_COMMANDS[step])


def _patch(body):
    return f"*** Begin Patch\n{body}*** End Patch\n"


def _shell(command):
    usual = {"command": command, "description": "Run a command"}
    names = ["Bash", "bash", "run_shell_command"]
    return {**dict.fromkeys(names, usual), "exec_command": {"cmd": command}}


def _new_id(kind):
    return f"{kind}_{uuid.uuid4().hex[:20]}"


def _anthropic(model, answer):
    usage = {"input_tokens": answer.input_tokens, "output_tokens": 1}
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": model}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": answer.text})]
    if answer.tool:
        use = {"type": "tool_use", "id": _new_id("toolu"), "name": answer.tool, "input": {}}
        arguments = {"type": "input_json_delta", "partial_json": json.dumps(answer.arguments)}
        blocks.append((use, arguments))
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": "tool_use" if answer.tool else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": answer.output_tokens}}
    yield {"type": "message_stop"}


def _responses(model, answer):
    response = {"id": _new_id("resp")}
    message = {"type": "message", "id": _new_id("msg"), "role": "assistant"}
    message["phase"] = "commentary" if answer.tool else "final_answer"
    items = [{**message, "content": [{"type": "output_text", "text": answer.text}]}]
    if answer.tool:
        namespace, _, name = answer.tool.rpartition("/")
        call = {"id": _new_id("fc"), "call_id": _new_id("call"), "name": name}
        call |= {"namespace": namespace} if namespace else {}
        if isinstance(answer.arguments, str):
            items.append({**call, "type": "custom_tool_call", "input": answer.arguments})
        else:
            arguments = json.dumps(answer.arguments)
            items.append({**call, "type": "function_call", "arguments": arguments})
    yield {"type": "response.created", "response": response}
    for index, item in enumerate(items):
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    usage = _usage(answer, "input_tokens", "output_tokens", "total_tokens")
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


def _chat(model, answer):
    chunk = {"id": _new_id("chat"), "object": "chat.completion.chunk", "created": 1, "model": model}
    delta = {"role": "assistant", "content": answer.text}
    if answer.tool:
        function = {"name": answer.tool, "arguments": json.dumps(answer.arguments)}
        call = {"index": 0, "id": _new_id("call"), "type": "function", "function": function}
        delta["tool_calls"] = [call]
    yield {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    end = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if answer.tool else "stop"}
    usage = _usage(answer, "prompt_tokens", "completion_tokens", "total_tokens")
    yield {**chunk, "choices": [end], "usage": usage}
    yield "[DONE]"


def _gemini(model, answer):
    parts = [{"text": answer.text}]
    if answer.tool:
        parts.append({"functionCall": {"name": answer.tool, "args": answer.arguments}})
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    usage = _usage(answer, "promptTokenCount", "candidatesTokenCount", "totalTokenCount")
    yield {"candidates": [candidate], "usageMetadata": usage}


def _usage(answer, *names):
    counts = answer.input_tokens, answer.output_tokens
    return dict(zip(names, (*counts, sum(counts)), strict=True))


_APIS = {
    "/messages": _anthropic,
    "/responses": _responses,
    "/chat/completions": _chat,
    ":streamGenerateContent": _gemini,
}


def _server_sent(event):
    name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
    return f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        path = self.path.partition("?")[0]
        if (api := next((api for end, api in _APIS.items() if path.endswith(end)), None)) is None:
            self.send_error(404)
            return
        answer = answer_to(request)
        with open(sys.argv[1], "a") as log:
            log.write(json.dumps(answer) + "\n")
        if answer.is_of_conversation:
            Path(sys.argv[1]).with_suffix(".request").write_text(json.dumps(request))
        body = "".join(map(_server_sent, api(request.get("model"), answer))).encode()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", PORT), _Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.exit(subprocess.run(sys.argv[2:], check=False).returncode)
