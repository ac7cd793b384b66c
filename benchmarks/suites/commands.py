"""How long a script waits for a command, against Python's own start and against agentsview."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..measure import Figure, medians
from .agentsview import OFFLINE, SIDECAR, TRANSCRIPTS, installed, lay_out

SESSIONS = 120
WORD = "haiku"
ROUNDS = 31
_COPIES = 8
_SHOWN = 30
"""How many sessions `list` gives unless it is told otherwise."""
# The daemon gets a loopback of its own, and ends with the process that measures it.
_FENCE = [*OFFLINE, "--unshare-pid", "--proc", "/proc", "--die-with-parent"]
_EVERY_SESSION = ["--include-one-shot", "--include-children", "--include-automated"]
_LIBRARIES = (
    "import gc; gc.disable();"
    "import apsw, attrs, click, concurrent.futures.thread, json, logging, pathlib; gc.freeze()"
)
"""What a search loads besides our own code, and so the least that it could take."""


def run(folder: Path) -> Iterator[Figure]:
    if not TRANSCRIPTS.is_dir() or not shutil.which("bwrap"):
        print("commands is skipped: it needs ../shared/data and bwrap", file=sys.stderr)
        return
    for _ in range(_COPIES):
        lay_out(folder / "home")
    variables = {"PATH": os.environ["PATH"], "HOME": str(folder / "home")}
    variables["AGENT_SIDECAR_DATA_DIR"] = str(folder / "ours")
    variables["AGENTSVIEW_DATA_DIR"] = str(folder / "theirs")
    fenced = [*_FENCE, sys.executable, "-m", __name__, installed()]
    printed = subprocess.check_output(fenced, env=variables, cwd=Path(__file__).parents[2])
    python, listing, search, call, theirs, their_binary, libraries = json.loads(printed)

    def figure(work: str, ours: float, other: float, **target: float) -> Figure:
        return Figure(work, f"{ours * 1e3:.0f} ms and {other * 1e3:.0f} ms", ours / other, **target)

    for name, took in ("list", listing), ("search", search), ("call turn/list", call):
        work = f"`{name}` in a pipe, among {SESSIONS} real sessions, against `python -c pass`"
        yield figure(work, took, python, at_most=12)
    yield figure("`search`, against agentsview's with its daemon up", search, theirs, at_most=1)
    yield figure("The same, without the Python script that starts agentsview", search, their_binary)
    yield figure("Only loading our libraries, against agentsview's search", libraries, theirs)


def _measure(agentsview: Path) -> list[float]:
    """Runs inside the fence."""
    _output(SIDECAR, "import")
    if (count := len(json.loads(_output(SIDECAR, "list", "--all"))["sessions"])) != SESSIONS:
        raise RuntimeError(f"{count} sessions were imported, not {SESSIONS}")
    _output(agentsview, "daemon", "start")
    _output(agentsview, "sync")
    session = json.loads(_output(SIDECAR, "search", WORD))["hits"][0]["session"]
    [binary] = agentsview.parents[1].glob("lib/*/site-packages/agentsview/bin/agentsview")
    searching = "session", "search", WORD, "--json", "--limit", "20", *_EVERY_SESSION
    return medians(
        _timed(sys.executable, "-c", "pass"),
        _timed(SIDECAR, "list", expect=lambda page: len(page["sessions"]) == _SHOWN),
        _timed(SIDECAR, "search", WORD, expect=lambda found: _all_have_word(found["hits"])),
        _timed(SIDECAR, "call", "turn/list", json.dumps({"session": session}), expect=bool),
        _timed(agentsview, *searching, expect=lambda found: _all_have_word(found["matches"])),
        _timed(binary, *searching, expect=lambda found: _all_have_word(found["matches"])),
        _timed(sys.executable, "-c", _LIBRARIES),
        rounds=ROUNDS,
    )


def _all_have_word(hits: list[dict[str, Any]]) -> bool:
    return bool(hits) and all(WORD in hit["snippet"].lower() for hit in hits)


def _timed(
    *command: str | Path, expect: Callable[[Any], bool] | None = None
) -> Callable[[], float]:
    def measure() -> float:
        start = time.perf_counter()
        printed = _output(*command)
        took = time.perf_counter() - start
        if expect and not expect(json.loads(printed)):
            raise RuntimeError(f"{command} gave a wrong answer: {printed[:500]!r}")
        return took

    return measure


def _output(*command: str | Path) -> bytes:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    return done.stdout


if __name__ == "__main__":
    print(json.dumps(_measure(Path(sys.argv[1]))))
