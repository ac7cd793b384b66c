"""A checkpoint after one edit in a large repository, against `git status` in the same one."""

import itertools
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from ..driver import Driver
from ..measure import Figure, medians, seconds

FILES = 20_000
_SETTINGS = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")


def _name(number: int) -> str:
    return f"package-{number // 500}/module-{number // 20}/file-{number}.py"


def run(folder: Path) -> Iterator[Figure]:
    workspace = folder / "workspace"

    def git(*arguments: str) -> bytes:
        env = {**os.environ, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
        command = ["git", *_SETTINGS, "-c", "gc.auto=0", *arguments]
        return subprocess.check_output(command, cwd=workspace, env=env)

    for number in range(FILES):
        path = workspace / _name(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number}\n" * 20)
    (workspace / ".gitignore").write_text("__pycache__/\n*.log\n/build/\n.env\n")
    (workspace / ".env").write_text("MODE=test\n")
    time.sleep(2)  # git reads a file again and again while it is as new as the index
    git("init", "--quiet")
    git("add", "--all")
    git("commit", "--quiet", "--message", "Start")
    git("gc", "--quiet")

    turns = itertools.count()
    for store in ("repository", "private"):
        with Driver.sidecar(folder / store) as sidecar:
            sidecar.call("session/open", session="s")

            def edit_and_capture(store: str = store, sidecar: Driver = sidecar) -> float:
                turn = next(turns)
                edited, text = _name(turn * 97), f"turn = {turn}\n".encode()
                (workspace / edited).write_bytes(text)
                params = {"session": "s", "turnId": str(turn), "workspace": str(workspace)}
                taken = seconds(lambda: sidecar.call("checkpoint/create", store=store, **params))
                ref = sidecar.call("turn/getCheckpointRef", **params)
                git_dir = next((folder / store).glob("checkpoints/*/repository"), ".git")
                assert git(f"--git-dir={git_dir}", "show", f"{ref}:{edited}") == text
                return taken

            edit_and_capture()  # the first one reads every file
            checkpoint, status = medians(edit_and_capture, lambda: seconds(lambda: git("status")))
        yield Figure(
            f"A {store} checkpoint after one edit among {FILES:,} files, against git status",
            f"{checkpoint * 1000:.0f} ms and {status * 1000:.0f} ms",
            checkpoint / status,
            at_most=3,
        )
