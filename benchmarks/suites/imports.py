"""Importing a long transcript: the memory that it takes, and its time against a tenth of it."""

import itertools
import json
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..driver import Driver
from ..measure import MB, Figure, seconds_and_memory
from ..workloads import small_edits


def run(folder: Path) -> Iterator[Figure]:
    short, _ = _measure(folder / "short", 20 * MB)
    long, memory = _measure(folder / "long", 200 * MB)
    yield Figure(
        "Importing a 200 MB transcript, against one of 20 MB",
        f"{long:.1f} s and {short:.1f} s",
        long / short,
        at_most=15,
    )
    yield Figure(
        "Peak resident memory of that import, against the transcript's size",
        f"{memory / MB:.0f} MB and 200 MB",
        memory / (200 * MB),
        at_most=1,
    )


def _measure(folder: Path, size: int) -> tuple[float, int]:
    folder.mkdir()
    path = folder / "transcript.jsonl"
    with path.open("wb") as file:
        for record in _records():
            file.write(f"{json.dumps(record)}\n".encode())
            if file.tell() >= size:
                break
    with Driver.sidecar(folder / "data") as driver:

        def work() -> None:
            if warnings := driver.call("session/import", path=str(path))["warnings"]:
                raise RuntimeError(f"not all was imported: {warnings}")

        return seconds_and_memory(work, driver.process.pid)


def _records() -> Iterator[dict[str, Any]]:
    """Claude Code's, without end. A turn reads a piece of source code that no other turn reads."""
    source = next(small_edits(1))[0].decode()
    parent = None
    for turn in itertools.count():
        start = turn * 97 % 40_000
        output = f"{turn}\n{source[start : start + 500 + turn % 10 * 1000]}"
        call = {"id": f"call-{turn}", "name": "Read", "input": {"file_path": f"/w/{turn}.py"}}
        for role, block in (
            ("user", {"type": "text", "text": f"What does part {turn} do?"}),
            ("assistant", {"type": "tool_use", **call}),
            ("user", {"type": "tool_result", "tool_use_id": call["id"], "content": output}),
            ("assistant", {"type": "text", "text": output[:400]}),
        ):
            name = str(uuid.uuid4())
            message: dict[str, Any] = {"role": role, "content": [block]}
            if role == "assistant":
                message |= {"id": name, "usage": {"input_tokens": 900, "output_tokens": 40}}
            yield {
                "type": role,
                "sessionId": "benchmark",
                "uuid": name,
                "parentUuid": parent,
                "timestamp": "2025-01-02T03:04:05Z",
                "message": message,
            }
            parent = name
