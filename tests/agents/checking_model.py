"""The mock model, refusing as the real APIs do, and a terminal in which to type at an agent.

`python -m tests.agents.checking_model LOG SHOWN PROMPT LAST_WORDS COMMAND...` starts the command
under tmux, types the prompt once the screen has SHOWN, and prints it once it has the last words.
A refused request is kept beside the log.
"""

import io
import json
import re
import subprocess
import sys
import threading
import time
from http.server import ThreadingHTTPServer
from pathlib import Path

from tests.agents import mock_model, strict_model

_SECONDS = 240
_TMUX = ["tmux", "-u", "-f", "/dev/null"]
_FREE_FORM = {
    "custom_tool_call": {"type": "function_call", "arguments": "{}"},
    "custom_tool_call_output": {"type": "function_call_output"},
}
_ITEM_KEYS = ("type", "role", "content", "call_id", "name", "arguments", "output")


def check(path, request):
    """The agents use betas of the APIs. What those add is set aside, and the rest is checked."""
    if path.endswith("/messages"):
        said = [one for one in request["messages"] if one["role"] != "system"]
        strict_model.check("/v1/messages", {"messages": said})
    elif path.endswith("/responses"):
        items = [_plain_item(one) for one in request["input"] if "tools" not in one]
        strict_model.check("/responses", {"input": items})
    elif path.endswith("/chat/completions"):
        for message in request["messages"]:
            message.pop("__copilotMessageSource", None)  # as when it resumes a session of its own
        strict_model.check("/chat/completions", request)
    elif "contents" in request:
        strict_model.check(":generateContent", request)


def _plain_item(item):
    if item["type"] == "reasoning":
        return item
    if item.get("role") == "assistant":
        return {"role": "assistant", "content": "".join(one["text"] for one in item["content"])}
    return {key: item[key] for key in _ITEM_KEYS if key in item} | _FREE_FORM.get(item["type"], {})


class _Handler(mock_model._Handler):
    refusals = []  # noqa: RUF012

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        try:
            check(self.path.partition("?")[0], json.loads(body))
        except strict_model.Invalid as rule:
            self.refusals.append(str(rule))
            Path(sys.argv[1]).with_suffix(".refused").write_bytes(body)
            self.send_error(400)
            return
        self.rfile = io.BytesIO(body)
        super().do_POST()

    def log_message(self, *args):
        pass


def _tmux(*arguments):
    return subprocess.run([*_TMUX, *arguments], capture_output=True, text=True, check=True).stdout


def _await(pattern):
    deadline = time.monotonic() + _SECONDS
    while not re.search(pattern, screen := _tmux("capture-pane", "-p", "-J", "-S", "-500")):
        if _Handler.refusals or time.monotonic() > deadline or "Pane is dead" in screen:
            sys.exit(f"no {pattern!r} came. Refused: {_Handler.refusals}\n{screen}")
        time.sleep(0.2)
    return screen


def main(shown, prompt, last_words, *command):
    server = ThreadingHTTPServer(("127.0.0.1", mock_model.PORT), _Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    _tmux("set", "-g", "remain-on-exit", "on", ";", "new", "-d", "-x", "160", "-y", "100", *command)
    _await(shown)
    _tmux("send-keys", "-l", prompt)
    _await(re.escape(prompt))
    _tmux("send-keys", "Enter")
    print(_await(last_words))
    sys.exit(f"refused: {_Handler.refusals}" if _Handler.refusals else 0)


if __name__ == "__main__":
    main(*sys.argv[2:])
