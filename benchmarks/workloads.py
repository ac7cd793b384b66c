"""Seeded inputs that resemble a coding session."""

import argparse
import base64
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .driver import Request


def small_writes(session: str, count: int) -> Iterator[Request]:
    for number in range(count):
        yield "metadata/set", {"session": session, "key": f"key-{number}", "value": "x" * 300}


def small_edits(count: int, size: int = 50_000) -> Iterator[tuple[bytes, bytes]]:
    """Before and after of each edit to real source code: a line is changed, added or removed."""
    chance = random.Random(1)
    lines = Path(argparse.__file__).read_bytes()[:size].splitlines(keepends=True)
    for _ in range(count):
        before = b"".join(lines)
        at = chance.randrange(len(lines))
        line = b"        value_%x = compute(%d)\n" % (
            chance.getrandbits(32),
            chance.getrandbits(16),
        )
        removed, added = chance.choice([(1, [line]), (0, [line]), (1, [])])
        lines[at : at + removed] = added
        yield before, b"".join(lines)


def edit_params(session: str, number: int, before: bytes, after: bytes) -> dict[str, Any]:
    edit = {
        "turnId": f"turn-{number}",
        "toolCallId": f"call-{number}",
        "filePath": "/project/main.py",
        "kind": "edit",
        "beforeContent": base64.b64encode(before).decode(),
        "afterContent": base64.b64encode(after).decode(),
    }
    return {"session": session, "edit": edit}


def edit_requests(session: str, count: int) -> Iterator[Request]:
    for number, (before, after) in enumerate(small_edits(count)):
        yield "fileEdit/store", edit_params(session, number, before, after)


def conversation(
    session: str, turns: int, result_bytes: int = 60, has_usage: bool = False
) -> Iterator[Request]:
    """Ten events a turn. One is a tool's result that packs to about `result_bytes`."""
    chance = random.Random(1)
    for number in range(turns):
        output = base64.b64encode(chance.randbytes(result_bytes)).decode()
        said = [
            ("message", {"role": role, "content": chance.randbytes(60).hex()})
            for role in ("user", *["assistant"] * 7)
        ]
        said.append(("tool_result", {"toolCallId": f"call-{number}", "output": output}))
        said.append(("provider_usage", {"inputTokens": 9}) if has_usage else ("turn_end", {}))
        events = [
            {"type": kind, "payload": payload, "turnId": f"turn-{number}", "id": f"{number}/{n}"}
            for n, (kind, payload) in enumerate(said)
        ]
        yield "event/append", {"session": session, "events": events}


def size_on_disk(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
