"""How long an agent waits for our hooks."""

import json
import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import psutil

from ..measure import MB, Figure, medians, seconds

FILES, PER_FOLDER = 20_000, 50
PROGRAM = shutil.which("agent-sidecar", path=Path(sys.executable).parent) or "agent-sidecar"


def run(folder: Path) -> Iterator[Figure]:
    large, small = _repository(folder / "large", FILES), _repository(folder / "small", PER_FOLDER)
    agent = _Agent(folder, large, 0)
    first = agent.hook("UserPromptSubmit")
    time.sleep(3)  # files that changed just before a checkpoint are looked at again by the next
    agent.hook("UserPromptSubmit")
    hook, status, python = medians(
        agent.edit_and_prompt,
        partial(_time, ["git", "status"], large),
        partial(_time, [sys.executable, "-c", "pass"], large),
        rounds=15,
    )
    budget = 3 * status + 6 * python
    yield Figure(
        f"The prompt hook among {FILES:,} files, against 3 of `git status` and 6 Python starts",
        f"{hook * 1e3:.0f} ms, {status * 1e3:.0f} ms and {python * 1e3:.0f} ms",
        hook / budget,
        at_most=1,
    )
    yield Figure("The first such hook, against a later one", f"{first:.1f} s", first / hook)
    long, short = medians(*(_Agent(folder, small, size).stop for size in (50 * MB, 0)))
    yield Figure(
        "The stop hook with a 50 MB transcript, against a small one",
        f"{long * 1e3:.0f} ms and {short * 1e3:.0f} ms",
        long / short,
        at_most=1.15,
    )


class _Agent:
    """Stands for Claude Code, with a transcript of at least `size` bytes."""

    def __init__(self, folder: Path, project: Path, size: int) -> None:
        self._data_dir, self._project, self._id = folder / "data", project, str(uuid.uuid4())
        self._transcript, self._turn = folder / f"{self._id}.jsonl", ""
        self._say("user", "Begin.")
        while self._transcript.stat().st_size < size:
            self._say("assistant", uuid.uuid4().hex * 2000)

    def hook(self, event: str) -> float:
        self._turn = str(uuid.uuid4()) if event == "UserPromptSubmit" else self._turn
        payload = {"hook_event_name": event, "session_id": self._id, "prompt_id": self._turn}
        payload |= {"cwd": str(self._project), "transcript_path": str(self._transcript)}
        command = [PROGRAM, "hook", "claude-code", "--data-dir", str(self._data_dir)]
        took = _time(command, self._project, json.dumps(payload).encode())
        failure = (self._data_dir / "hook-health" / "claude-code.failed").read_text()
        assert json.loads(failure) == {}, failure
        return took

    def edit_and_prompt(self) -> float:
        (self._project / "0" / "0.py").write_text(uuid.uuid4().hex)
        return self.hook("UserPromptSubmit")

    def stop(self) -> float:
        self.edit_and_prompt()
        self._say("user", "Go on.")
        self._say("assistant", "Done.")
        took = self.hook("Stop")
        while any(self._id in " ".join(one.info["cmdline"] or ()) for one in _processes()):
            time.sleep(0.1)  # the process that reads the transcript would slow the next round
        return took

    def _say(self, role: str, text: str) -> None:
        record = {"type": role, "uuid": str(uuid.uuid4()), "sessionId": self._id}
        record |= {"cwd": str(self._project), "timestamp": datetime.now(UTC).isoformat()}
        with self._transcript.open("a") as file:
            print(json.dumps({**record, "message": {"role": role, "content": text}}), file=file)


def _processes() -> Iterator[psutil.Process]:
    return psutil.process_iter(["cmdline"])


def _time(command: list[str], cwd: Path, data: bytes = b"") -> float:
    return seconds(
        lambda: subprocess.run(command, cwd=cwd, input=data, capture_output=True, check=True)
    )


def _repository(folder: Path, files: int) -> Path:
    for number in range(files):
        path = folder / str(number // PER_FOLDER) / f"{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number}\n" * 40)
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]
    for step in (["init"], ["add", "."], [*identity, "-c", "gc.auto=0", "commit", "-m", "Begin"]):
        _time(["git", *step], folder)
    return folder
