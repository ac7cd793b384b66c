"""What runs in a sandbox that stays up: the mock model, and each command that it is sent.

`python -m tests.agents.inside LOG SCRIPTS` reads a JSON list of words from each line, runs that,
and answers with its exit code and output. The model knows more steps here: each file in SCRIPTS
is one that it runs in the shell, `error` fails the request, `delegate` starts a subagent, and
`think` holds the last reply back until the file `think.held` is taken out of SCRIPTS.
"""

import io
import json
import subprocess
import sys
import threading
import time
from http.server import ThreadingHTTPServer
from pathlib import Path

from tests.agents import mock_model

REFUSAL = "The scripted model refuses"
SUBAGENTS_STEPS = ("assist", "late")

_LONGEST_WAIT = 30_000
"""Codex goes on without a command after so many milliseconds."""
_ASKING_FOR_A_SUMMARY = (b"Your task is to create a detailed summary", b"CHECKPOINT COMPACTION")
_usual_choices, _usual_answer_to = mock_model._choices, mock_model.answer_to


class _Refused(Exception):
    pass


class _Thought(Exception):
    pass


def _choices(step, tools):
    if step == "think":
        raise _Thought
    if step == "error":
        raise _Refused
    if step == "delegate":
        task = {"description": "Assist", "prompt": f"Help [steps: {' '.join(SUBAGENTS_STEPS)}]"}
        return {"Agent": {**task, "subagent_type": "general-purpose", "run_in_background": True}}
    if not (script := Path(sys.argv[2], step)).exists():
        return _usual_choices(step, tools)
    choices = mock_model._shell(f"sh {script}")
    choices["exec_command"]["yield_time_ms"] = _LONGEST_WAIT
    return choices


def _answer_to(request):
    try:
        return _usual_answer_to(request)
    except _Thought:
        (held := Path(sys.argv[2], "think.held")).touch()
        while held.exists():
            time.sleep(0.05)
        return mock_model.Answer("I have thought.", None, None, 1000, 20, True)


class _Handler(mock_model._Handler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        body = body.replace(b"Generate a file named AGENTS.md", b"[steps: slash]")  # Codex's /init
        if any(words in body for words in _ASKING_FOR_A_SUMMARY):
            body = b'{"model": "any", "messages": [{}]}'  # with no tools, it gets no step
        self.rfile = io.BytesIO(body)
        self.headers.replace_header("content-length", str(len(body)))
        try:
            super().do_POST()
        except _Refused:
            error = {"type": "invalid_request_error", "message": REFUSAL}
            self.send_response(400)
            self.end_headers()
            self.wfile.write(json.dumps({"type": "error", "error": error}).encode())

    def log_message(self, *args):
        pass


def main():
    mock_model._choices, mock_model.answer_to = _choices, _answer_to
    server = ThreadingHTTPServer(("127.0.0.1", mock_model.PORT), _Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    for line in sys.stdin:
        words = json.loads(line)
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        print(json.dumps([done.returncode, done.stdout, done.stderr]), flush=True)


if __name__ == "__main__":
    main()
