"""Erasing a secret from 500 real sessions, beside importing them."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from ..measure import Figure, seconds
from .agentsview import SIDECAR, TRANSCRIPTS, lay_out

_SESSIONS, _ROUNDS = 500, 3
_RARE, _COMMON = "sk-ant-api03-zq7hunter9vkx2mw4", "ghp_Xv81mQp0dLr5TnY3cWb6sKe9"


def run(folder: Path) -> Iterator[Figure]:
    if not TRANSCRIPTS.is_dir():
        print("erase is skipped: it needs ../shared/data", file=sys.stderr)
        return
    home, data_dir = folder / "home", folder / "data"
    while len(sources := sorted(home.rglob("*.jsonl"))) < _SESSIONS:
        lay_out(home)
    for number, source in enumerate(sources):
        with source.open("a") as file:
            pasted = [_COMMON, _RARE] if number % 100 == 0 else [_COMMON]
            print(f"\n{json.dumps({'type': 'pasted', 'text': pasted})}", file=file)
    variables = {"PATH": os.environ["PATH"], "HOME": str(home)}
    variables["AGENT_SIDECAR_DATA_DIR"] = str(data_dir)

    def command(*words: str, stdin: str = "") -> str:
        return subprocess.run(
            [SIDECAR, *words], input=stdin, env=variables, capture_output=True, text=True
        ).stdout

    def erase(secret: str) -> None:
        done = json.loads(command("erase", "--force", stdin=secret))
        assert done["found"]
        assert all(one["path"].startswith(str(home)) for one in done["remaining"])

    def one_round() -> tuple[float, ...]:
        shutil.rmtree(data_dir, ignore_errors=True)
        works = lambda: command("import"), lambda: erase(_RARE), lambda: erase(_COMMON)
        return tuple(map(seconds, works))

    importing, *erasing = map(median, zip(*(one_round() for _ in range(_ROUNDS)), strict=True))
    total = len(os.listdir(data_dir / "agentSessionData"))
    for share, time in zip(("1%", "all"), erasing, strict=True):
        work = (
            f"Time to erase a secret that is in {share} of {total} sessions, against their import"
        )
        yield Figure(work, f"{time:.1f} s and {importing:.1f} s", time / importing, at_most=1)
