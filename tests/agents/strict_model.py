"""A mock of the Anthropic and OpenAI APIs that answers 400 to a history which they would refuse.

Shapes are checked against the types of the providers' own clients. The other rules are those of
the APIs' guides and error messages. A signature counts only if the mock is told who gave it.
"""

import base64
import binascii
import json
import re
import threading
from collections.abc import Iterator
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anthropic
import openai
import pydantic

_STARTS = {
    "image/png": b"\x89PNG",
    "image/jpeg": b"\xff\xd8",
    "image/gif": b"GIF8",
    "image/webp": b"RIFF",
    "application/pdf": b"%PDF",
}
_THINKING = ("thinking", "redacted_thinking")


class Invalid(Exception):
    pass


def _need(condition, rule):
    if not condition:
        raise Invalid(rule)


@cache
def _validator(kind):
    return pydantic.TypeAdapter(list[kind])


def _check_shape(kind, values):
    try:
        known = _read_through(_validator(kind).validate_python(values))
    except pydantic.ValidationError as error:
        raise Invalid(f"wrong shape: {str(error)[:500]}") from None
    _need(known == values, "wrong shape: an unknown key, or a value of another type")


def _read_through(value):
    """Pydantic checks an `Iterable` only as it is read."""
    if isinstance(value, dict):
        return {key: _read_through(one) for key, one in value.items()}
    return list(map(_read_through, value)) if isinstance(value, list | Iterator) else value


def _check_bytes(media_type, data):
    try:
        content = base64.b64decode(data, validate=True)
    except binascii.Error:
        raise Invalid("invalid base64") from None
    _need(media_type in _STARTS and content.startswith(_STARTS[media_type]), "wrong media type")


def _check_address(url):
    if embedded := re.fullmatch(r"data:([\w/+]+);base64,(.*)", url):
        _check_bytes(*embedded.groups())
    else:
        _need(url.startswith(("http://", "https://")), "invalid URL")


def _check_call(call_id, name, seen, longest_id):
    _need(re.fullmatch(rf"[\w-]{{1,{longest_id}}}", call_id, re.ASCII), "invalid call id")
    _need(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII), "invalid tool name")
    _need(call_id not in seen, "call ids must be unique")
    seen.add(call_id)


def _check_arguments(text):
    try:
        _need(isinstance(json.loads(text), dict), "arguments must be a JSON object")
    except ValueError:
        raise Invalid("arguments must be a JSON object") from None


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _anthropic(request, signed):
    _check_shape(anthropic.types.MessageParam, request["messages"])
    _need(isinstance(request.get("system", ""), str), "wrong shape: system")
    turns = []
    for message in request["messages"]:
        _need(message["role"] != "system", "the system prompt is a parameter")
        _need(message["content"], "content must not be empty")
        if not turns or turns[-1][0] != message["role"]:
            turns.append((message["role"], []))
        turns[-1][1].extend(_blocks(message["content"]))
    _need(turns and turns[0][0] == "user", "the first message must be the user's")
    asked, seen, images = [], set(), 0
    for role, blocks in turns:
        kinds = [block["type"] for block in blocks]
        answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        _need(set(asked) <= set(answered), "each call needs a result in the next message")
        _need(sorted(answered) == sorted(asked), "each result needs a call of its own")
        _need(set(kinds[: len(answered)]) <= {"tool_result"}, "results must come first")
        if role == "assistant":
            _need(not {"image", "document"} & set(kinds), "only the user can show an image")
            _need(kinds[-1] not in _THINKING, "thinking cannot come last")
            _need(kinds[0] in _THINKING or not {*_THINKING} & {*kinds}, "thinking must come first")
        else:
            _need(not {"tool_use", *_THINKING} & set(kinds), "wrong shape: not the user's block")
        asked = [block["id"] for block in blocks if block["type"] == "tool_use"]
        inner = [one for block in blocks for one in _blocks(block.get("content", []))]
        for block in blocks + inner:
            _check_anthropic_block(block, seen, signed)
            images += block["type"] == "image"
    _need(not asked, "each call needs a result in the next message")
    _need(images <= 100, "too many images")
    _need(turns[-1][0] == "user", "the last message must be the user's")


def _check_anthropic_block(block, seen, signed):
    match block:
        case {"type": "text", "text": text}:
            _need(text.strip(), "text must not be blank")
        case {"type": "tool_use"}:
            _check_call(block["id"], block["name"], seen, 64)
        case {"type": "tool_result", "is_error": True}:
            _need(block.get("content"), "content must not be empty")
        case {"type": "thinking"}:
            given = signed.get(block["signature"])
            _need(given == ("anthropic", block["thinking"]), "invalid signature")
        case {"type": "redacted_thinking"}:
            _need(signed.get(block["data"]) == ("anthropic", ""), "invalid signature")
        case {"source": {"type": "base64", "media_type": media_type, "data": data}}:
            _need(block["type"] != "image" or len(data) <= 5 * 2**20, "the image is too large")
            _check_bytes(media_type, data)
        case {"source": {"type": "url", "url": url}}:
            _need(url.startswith(("http://", "https://")), "invalid URL")


def _chat(request, signed):
    _need(request["messages"], "messages must not be empty")
    _check_shape(openai.types.chat.ChatCompletionMessageParam, request["messages"])
    asked, seen = set(), set()
    for message in request["messages"]:
        if message["role"] == "tool":
            _need(message["tool_call_id"] in asked, "each result needs a call of its own")
            asked.remove(message["tool_call_id"])
            continue
        _need(not asked, "each call needs a result in the next message")
        _need(message.get("tool_calls") != [], "tool_calls must not be empty")
        _need(message.get("content") or message.get("tool_calls"), "content must not be empty")
        for call in message.get("tool_calls", []):
            _check_call(call["id"], call["function"]["name"], seen, 40)
            _check_arguments(call["function"]["arguments"])
            asked.add(call["id"])
        for part in _blocks(message.get("content") or []):
            if part["type"] == "image_url":
                _check_address(part["image_url"]["url"])
    _need(not asked, "each call needs a result in the next message")


_ITEMS = {
    "message": openai.types.responses.EasyInputMessageParam,
    "reasoning": openai.types.responses.ResponseReasoningItemParam,
    "function_call": openai.types.responses.ResponseFunctionToolCallParam,
    "function_call_output": openai.types.responses.response_input_param.FunctionCallOutput,
}


def _responses(request, signed):
    _need(items := request["input"], "input must not be empty")
    asked, seen, ids = set(), set(), [item["id"] for item in items if "id" in item]
    _need(len(set(ids)) == len(ids), "item ids must be unique")
    for item, following in zip(items, [*items[1:], {}], strict=True):
        _need((kind := item.get("type", "message")) in _ITEMS, "wrong shape: type")
        # Encrypted reasoning needs no id: OpenAI's own agents send it without one.
        _check_shape(_ITEMS[kind], [{"id": ""} | item if kind == "reasoning" else item])
        if kind == "reasoning":
            signer, _ = signed.get(item.get("encrypted_content"), (None, None))
            _need(signer == "openai", "invalid signature")
            is_by_model = following.get("type") in ("reasoning", "function_call")
            _need(is_by_model or following.get("role") == "assistant", "thinking cannot come last")
        elif kind == "function_call":
            _check_call(item["call_id"], item["name"], seen, 64)
            _check_arguments(item["arguments"])
            asked.add(item["call_id"])
        elif kind == "function_call_output":
            _need(item["call_id"] in asked, "each result needs a call of its own")
            asked.remove(item["call_id"])
        if isinstance(content := item.get("content", item.get("output")), list):
            _need(item.get("role") != "assistant", "only the user can show an image")
            for url in filter(None, (part.get("image_url") for part in content)):
                _check_address(url)
    _need(not asked, "each call needs a result")


def _gemini(request, signed):
    asked, seen, before = [], set(), None
    for content in request["contents"]:
        _need(parts := content["parts"], "content must not be empty")
        _need(all(part.get("text", "x").strip() for part in parts), "text must not be blank")
        answered = [part["functionResponse"]["id"] for part in parts if "functionResponse" in part]
        _need(sorted(answered) == sorted(asked), "each call needs a result in the next message")
        calls = [part["functionCall"] for part in parts if "functionCall" in part]
        _need(not calls or before == "user", "a call must follow a message of the user's")
        for call in calls:
            _check_call(call["id"], call["name"], seen, 128)
        asked, before = [call["id"] for call in calls], content["role"]
    _need(before == "user", "the last message must be the user's")


_RULES = {
    "/v1/messages": _anthropic,
    "/chat/completions": _chat,
    "/responses": _responses,
    ":generateContent": _gemini,
}


def check(path, request):
    """Raises `Invalid` as a mock would that has signed nothing."""
    _RULES[path](request, {})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.model.request = request
        try:
            _RULES[self.path](request, self.server.model.signed)
            status, answer = 200, {"id": "accepted", "content": [], "choices": [], "output": []}
        except Invalid as rule:
            status, answer = 400, {"error": {"type": "invalid_request_error", "message": str(rule)}}
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


class StrictModel:
    """The mock on a free loopback port, and the real clients pointed at it."""

    REFUSALS = (anthropic.BadRequestError, openai.BadRequestError)

    def __init__(self):
        self.signed = {}
        """By signature: the provider that gave it, and the text that it signed."""
        self.request = None
        """The last one that arrived."""
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        options = {"base_url": f"http://127.0.0.1:{self._server.server_port}", "max_retries": 0}
        self._anthropic, self._openai = (
            client(api_key="dummy", http_client=sdk.DefaultHttpxClient(trust_env=False), **options)
            for sdk, client in ((anthropic, anthropic.Anthropic), (openai, openai.OpenAI))
        )

    def send(self, format, messages, system=""):
        if format == "anthropic":
            create = self._anthropic.messages.create
            answer = create(model="mock", max_tokens=16, system=system, messages=messages)
        elif format == "openai-chat":
            answer = self._openai.chat.completions.create(model="mock", messages=messages)
        else:
            answer = self._openai.responses.create(model="mock", input=messages, store=False)
        assert answer.id == "accepted"
        assert self.request.get("messages", self.request.get("input")) == messages

    def close(self):
        self._anthropic.close()
        self._openai.close()
        self._server.shutdown()
        self._server.server_close()
