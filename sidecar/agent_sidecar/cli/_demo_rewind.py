"""The demo's second half: play an agent that wrecks a scratch folder, and rewind it."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import psutil
from rich import box
from rich.console import Console
from rich.table import Table

_Files = dict[str, bytes]

_TOOL = "pi"
_PROMPT = "Tidy up"
_FILES = {
    ".env": b"COLOUR=green\n",
    "app.py": b"print('Hello')\n",
    "notes/ideas.txt": b"My only copy.\n",
}
_PATIENCE_SECONDS = 30


def show(console: Console) -> None:
    """It has a data directory of its own, so that `status` never takes it for a real agent."""
    with tempfile.TemporaryDirectory(prefix="sidecar-") as top:
        folder, data_dir = Path(top, "project"), Path(top, "data")
        for name, content in _FILES.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        try:
            _play_turn(console, folder, data_dir, Path(top, "transcript.jsonl"))
            wrecked = _read(folder)
            _run(folder, data_dir, "rewind")
        finally:
            _await_transcript_reader(data_dir)
        console.print("7. Ran `agent-sidecar rewind` there.")
        rewound = _read(folder)
    console.print(_table(wrecked, rewound))
    if rewound != _FILES:
        raise click.ClickException("the folder differs from what it was before the turn")
    console.print("The folder is as it was, byte for byte.", style="bold green")
    console.print("To have this for your own agents: agent-sidecar enable")


def _play_turn(console: Console, folder: Path, data_dir: Path, transcript: Path) -> None:
    def hook(event: str, **fields: str) -> None:
        told = {"session_id": "demo", "cwd": str(folder), "transcript_path": str(transcript)}
        payload = json.dumps({"hook_event_name": event, **told, **fields})
        _run(folder, data_dir, "hook", _TOOL, stdin=payload)

    hook("UserPromptSubmit", prompt=_PROMPT)
    console.print(f"5. Played an agent in a scratch folder: its hook saw the prompt {_PROMPT!r}.")

    shutil.rmtree(folder / "notes")
    (folder / ".env").unlink()
    (folder / "app.py").write_bytes(b"")
    (folder / "litter.tmp").write_bytes(b"oops\n")
    console.print("6. Wrecked the folder, as a shell command can.", style="yellow")

    answer = {"content": [{"type": "text", "text": "Done."}], "stopReason": "stop"}
    records = [
        {"type": "session", "id": "demo", "cwd": str(folder)},
        {"type": "message", "message": {"role": "user", "content": _PROMPT}},
        {"type": "message", "message": {"role": "assistant", **answer}},
    ]
    transcript.write_text("".join(f"{json.dumps(one)}\n" for one in records), encoding="utf-8")
    hook("Stop")


def _run(folder: Path, data_dir: Path, *words: str, stdin: str = "") -> None:
    command = [sys.executable, "-P", "-m", "agent_sidecar", *words, "--data-dir", str(data_dir)]
    done = subprocess.run(
        command, cwd=folder, input=stdin.encode(), capture_output=True, check=False
    )
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().removeprefix("Error: ")
        raise click.ClickException(f"`agent-sidecar {words[0]}` failed: {said}")


def _await_transcript_reader(data_dir: Path) -> None:
    """The stop hook leaves that process behind, and it must not write to a folder that is gone."""
    deadline, ours = time.monotonic() + _PATIENCE_SECONDS, str(data_dir)
    while time.monotonic() < deadline and any(
        ours in (process.info["cmdline"] or ()) for process in psutil.process_iter(["cmdline"])
    ):
        time.sleep(0.05)


def _read(folder: Path) -> _Files:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def _table(wrecked: _Files, rewound: _Files) -> Table:
    table = Table("File", "Before", "Wrecked", "Rewound", "Check", box=box.SIMPLE_HEAD)
    states = (_FILES, wrecked, rewound)
    for name in sorted({name for files in states for name in files}):
        sizes = (f"{len(files[name])} bytes" if name in files else "absent" for files in states)
        check = "as before" if rewound.get(name) == _FILES.get(name) else "DIFFERS"
        table.add_row(name, *sizes, check)
    return table
