"""A session of opencode's. Its database is its own to write, so it is given an export to import."""

import itertools
import json
import os
import secrets
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agent_sidecar_protocol import ErrorKind, SidecarError

from ...formats import jsonl
from ...formats.jsonl import Record, parts, string
from ...support import programs
from ..dialogue import Answer, Call, Prompt
from ..new_session import WRITER, NewSession, Written

_SECONDS_PER_RUN = 120
_NO_MODEL = {"providerID": WRITER, "modelID": "handed-over"}
_NO_TOKENS = {"input": 0, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}}


def write(new: NewSession) -> Written:
    if (program := shutil.which("opencode")) is None:
        message = "opencode is not on the PATH, and only it can add a session to its database"
        raise SidecarError(ErrorKind.IO_ERROR, message)
    export = _Export(new, _default_model(program, new.folder))
    with new.presence.scratch() as scratch:
        (file := scratch / "session.json").write_text(json.dumps(export.whole()))
        done = _run(program, new.folder, "import", str(file))
    if done.returncode or export.session not in done.stdout:
        _run(program, new.folder, "session", "delete", export.session)  # whatever of it went in
        reason = (done.stderr.strip() or done.stdout.strip())[-500:]
        raise SidecarError(ErrorKind.IO_ERROR, f"opencode did not import the session: {reason}")
    return Written(export.session, ["opencode", "--session", export.session])


def _run(program: str, folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    """In a process group of its own, so that an import is finished even if we are killed."""
    command = [os.path.abspath(program), *arguments]
    try:
        return subprocess.run(
            programs.command_line(command),
            cwd=folder,
            env=os.environ | {"PWD": str(folder)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_SECONDS_PER_RUN,
            start_new_session=True,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 1, "", f"no answer in {_SECONDS_PER_RUN} s")


def _default_model(program: str, folder: Path) -> Record:
    """opencode goes on with the last prompt's model, so that must be one which it can use."""
    settings = jsonl.parse(_run(program, folder, "debug", "config").stdout) or {}
    provider, _, model = (string(settings, "model") or "").partition("/")
    if model:
        return {"providerID": provider, "modelID": model}
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "opencode"
    with suppress(OSError):
        for recent in parts(jsonl.parse((state / "model.json").read_bytes()) or {}, "recent"):
            if all(string(recent, key) for key in _NO_MODEL):
                return {key: recent[key] for key in _NO_MODEL}
    return _NO_MODEL


class _Export:
    def __init__(self, new: NewSession, model: Record) -> None:
        self._new, self._model, self._at = new, model, new.milliseconds
        self._numbers = itertools.count(1)
        self.session = self._id("ses", newest_first=True)

    def whole(self) -> Record:
        new, messages = self._new, list(self._messages())
        messages[0]["parts"][0]["metadata"] = new.mark(self.session)
        info = {
            "id": self.session,
            "slug": "handed-over",
            "projectID": "global",
            "directory": str(new.folder),
            "title": new.title or "Handed over",
            "version": "0.0.0",
            "time": {"created": self._at, "updated": self._at},
        }
        return {"info": info, "messages": messages}

    def _messages(self) -> Iterator[Record]:
        prompt = ""
        for message in self._new.messages:
            own = self._id("msg")
            pieces: list[Record] = [{"type": "text", "text": message.text}] if message.text else []
            if isinstance(message, Prompt):
                prompt = own
                info = {"role": "user", "model": self._model, "time": {"created": self._at}}
            else:
                info = self._answer(message, prompt)
                pieces += map(self._call, message.calls)
            place = {"sessionID": self.session, "messageID": own}
            yield {
                "info": {"id": own, "sessionID": self.session, "agent": "build", **info},
                "parts": [{"id": self._id("prt"), **place, **piece} for piece in pieces],
            }

    def _answer(self, answer: Answer, prompt: str) -> Record:
        return {
            "role": "assistant",
            "parentID": prompt,
            **_NO_MODEL,
            "mode": "build",
            "path": dict.fromkeys(["cwd", "root"], str(self._new.folder)),
            "cost": 0,
            "tokens": _NO_TOKENS,
            "finish": "tool-calls" if answer.calls else "stop",
            "time": {"created": self._at, "completed": self._at},
        }

    def _call(self, call: Call) -> Record:
        state: Record = {"input": call.arguments, "time": {"start": self._at, "end": self._at}}
        if call.failed:
            state |= {"status": "error", "error": call.output}
        else:
            state |= {"status": "completed", "output": call.output, "title": "", "metadata": {}}
        return {"type": "tool", "callID": call.id, "tool": call.name, "state": state}

    def _id(self, kind: str, *, newest_first: bool = False) -> str:
        """As opencode's own, which sort by their time."""
        number = self._at * 0x1000 + next(self._numbers)
        return f"{kind}_{(~number if newest_first else number) % 2**48:012x}{secrets.token_hex(7)}"
