"""A chat of Gemini CLI's."""

import hashlib
import itertools
import os
import re
from contextlib import suppress
from pathlib import Path

from ...formats import jsonl
from ...formats.homes import GEMINI_CHATS, home_of
from ...formats.jsonl import Record, part, string
from ..dialogue import Call, Message, Prompt
from ..new_session import NewSession, Written, new_id

_OWNER = ".project_root"
_DROPPED = ("/", "?", "<session_context>", "<hook_context>")
"""Gemini keeps from the model a message of the user's that begins with one of these."""


def write(new: NewSession) -> Written:
    session, time = new_id(), new.timestamp
    digest = hashlib.sha256(os.fsencode(new.folder)).hexdigest()
    header = {"sessionId": session, "projectHash": digest, "startTime": time, "lastUpdated": time}
    records = ({"id": new_id(), "timestamp": time, **_record(m, time)} for m in new.messages)
    name = f"session-{new.time:%Y-%m-%dT%H-%M}-{session[:8]}.jsonl"
    new.write_lines(_project(new) / GEMINI_CHATS / name, [header | new.mark(session), *records])
    return Written(session, ["gemini", "--resume", session])


def _record(message: Message, time: str) -> Record:
    if not isinstance(message, Prompt):
        calls = [_call(call) | {"timestamp": time} for call in message.calls]
        return {"type": "gemini", "content": message.text} | ({"toolCalls": calls} if calls else {})
    content = [{"text": message.text}]
    if not message.text.lstrip().startswith(_DROPPED):
        return {"type": "user", "content": content}
    shielded = [{"text": f"[The user wrote]\n{message.text}"}]
    return {"type": "user", "content": shielded, "displayContent": content}


def _call(call: Call) -> Record:
    named = {"id": call.id, "name": call.name}
    response = {"error" if call.failed else "output": call.output}
    return {
        **named,
        "args": call.arguments,
        "status": "error" if call.failed else "success",
        "result": [{"functionResponse": {**named, "response": response}}],
    }


def _project(new: NewSession) -> Path:
    """The folder that Gemini has for the project, or else a new one, claimed as Gemini would.

    Its registry is only read. Gemini adds a folder to that when it finds the claim.
    """
    home, own = home_of("gemini"), os.path.normcase(new.folder)
    registry: Record = {}
    with suppress(FileNotFoundError):
        registry = part(jsonl.parse((home / "projects.json").read_bytes()) or {}, "projects")

    def is_free(name: str) -> bool:
        return all(_owner(home / base / name) in (None, own) for base in ("tmp", "history"))

    registered = re.findall(r"\A[a-z0-9-]+\Z", string(registry, own) or "")
    claimed = (one.name for one in sorted(home.glob("tmp/*")) if _owner(one) == own)
    plain = re.sub("[^a-z0-9]+", "-", new.folder.name.lower()).strip("-") or "project"
    numbered = (f"{plain}-{number}" if number else plain for number in itertools.count())
    unused = (name for name in numbered if name not in registry.values())
    folder = home / "tmp" / next(filter(is_free, itertools.chain(registered, claimed, unused)))
    if _owner(folder) is None:
        new.write_file(folder / _OWNER, os.fsencode(own))
    return folder


def _owner(folder: Path) -> str | None:
    try:
        return os.path.normcase(os.fsdecode((folder / _OWNER).read_bytes()).strip())
    except (FileNotFoundError, NotADirectoryError):
        return None
