"""Importing a home folder of real transcripts, beside agentsview, which reads the same ones."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import uuid
import venv
from collections.abc import Callable, Iterator
from pathlib import Path

from ..driver import Driver
from ..measure import MB, Figure, medians, seconds

_VERSION = "0.46.1"
TRANSCRIPTS = Path(__file__).resolve().parents[3] / "shared" / "data" / "transcripts"
_ENVIRONMENT = Path(__file__).resolve().parents[1] / "peers" / f".agentsview-{_VERSION}"
_COPIES = 40
_UUID = re.compile(rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
OFFLINE = ["bwrap", "--dev-bind", "/", "/", "--unshare-net"]
SIDECAR = str(Path(sys.executable).with_name("agent-sidecar"))


def run(folder: Path) -> Iterator[Figure]:
    if not TRANSCRIPTS.is_dir() or not shutil.which("bwrap"):
        print("agentsview is skipped: it needs ../shared/data and bwrap", file=sys.stderr)
        return
    home, ours, theirs = folder / "home", folder / "ours", folder / "theirs"
    agentsview = installed()
    for _ in range(_COPIES):
        lay_out(home)
    sources = _size(home)
    variables = {"PATH": os.environ["PATH"], "HOME": str(home), "AGENTSVIEW_NO_DAEMON": "1"}
    variables |= {"AGENT_SIDECAR_DATA_DIR": str(ours), "AGENTSVIEW_DATA_DIR": str(theirs)}

    def timed(*commands: list[str], emptying: Path | None = None) -> Callable[[], float]:
        def work() -> None:
            for command in commands:
                subprocess.run(OFFLINE + command, env=variables, check=True, capture_output=True)

        def measure() -> float:
            if emptying:
                shutil.rmtree(emptying, ignore_errors=True)
            return seconds(work)

        return measure

    importing, syncing = [SIDECAR, "import"], [agentsview, "sync"]
    first = timed(importing, [SIDECAR, "search", "haiku"], emptying=ours)
    we, they = medians(first, timed(syncing, emptying=theirs), rounds=3)
    work = f"Speed of a first import of {sources / MB:.0f} MB and a search, against agentsview's"
    yield Figure(work, f"{we:.1f} s and {they:.1f} s", they / we, at_least=1.5)
    we, they = medians(timed(importing), timed(syncing))
    work = "Speed of importing it again with nothing new, against agentsview's"
    yield Figure(work, f"{we:.2f} s and {they:.2f} s", they / we, at_least=1)
    for name, size, target in ("Our", _size(ours), 0.75), ("agentsview's", _size(theirs), None):
        measured = f"{size / MB:.0f} MB and {sources / MB:.0f} MB"
        figure = Figure(f"{name} disk, against the sources", measured, size / sources)
        yield Figure(figure.work, measured, figure.ratio, at_most=target) if target else figure
    yield _one_more_line(folder)


def installed() -> str:
    if not (program := _ENVIRONMENT / "bin" / "agentsview").exists():
        venv.create(_ENVIRONMENT, with_pip=True)
        pip = [program.with_name("pip"), "install", "-q", f"agentsview=={_VERSION}"]
        subprocess.run(pip, check=True)
    return str(program)


def lay_out(home: Path) -> None:
    """One copy of each transcript, where its agent would keep it, with every UUID made anew."""
    fresh: dict[bytes, bytes] = {}

    def renamed(data: bytes) -> bytes:
        return _UUID.sub(lambda old: fresh.setdefault(old[0], str(uuid.uuid4()).encode()), data)

    for source in sorted(TRANSCRIPTS.rglob("*.jsonl")):
        data = renamed(source.read_bytes())
        found = re.search(rb'"(?:sessionId|id)": ?"(%b)"' % _UUID.pattern, data)
        assert found
        own = found[1].decode()
        place = {
            "claude-code": f".claude/projects/-work/{own}.jsonl",
            "subagents": f".claude/projects/-work/{own}/subagents/{source.name}",
            "codex": f".codex/sessions/2026/05/01/rollout-2026-05-01T10-00-00-{own}.jsonl",
            "pi": f".pi/agent/sessions/--work--/2026-05-01T10-00-00-000Z_{own}.jsonl",
            "copilot": f".copilot/session-state/{own}/events.jsonl",
        }[source.parent.name]
        (home / place).parent.mkdir(parents=True, exist_ok=True)
        (home / place).write_bytes(data)


def _size(folder: Path) -> int:
    """As `du` counts it."""
    return sum(path.lstat().st_blocks * 512 for path in folder.rglob("*"))


def _one_more_line(folder: Path) -> Figure:
    source = (TRANSCRIPTS / "claude-code" / "edits-interrupt.jsonl").read_bytes()
    with Driver.sidecar(folder / "growing") as driver:

        def adding_to(size: int) -> Callable[[], float]:
            path = folder / f"{uuid.uuid4()}.jsonl"
            with path.open("wb") as file:
                for line in _repeated(source, path.stem):
                    if file.tell() >= size:
                        break
                    file.write(line)
            driver.call("session/import", path=str(path))

            def measure() -> float:
                message = {"role": "user", "content": "One more thing"}
                record = {"type": "user", "uuid": str(uuid.uuid4()), "message": message}
                with path.open("a") as file:
                    print(json.dumps(record), file=file)
                return seconds(lambda: _import_one_event(driver, path))

            return measure

        large, small = medians(adding_to(21 * MB), adding_to(MB // 5), rounds=15)
    work = "Importing one line added to a 21 MB transcript, against one of 0.2 MB"
    return Figure(
        work, f"{large * 1000:.1f} ms and {small * 1000:.1f} ms", large / small, at_most=2
    )


def _import_one_event(driver: Driver, path: Path) -> None:
    if (added := driver.call("session/import", path=str(path))["addedEvents"]) != 1:
        raise RuntimeError(f"{added} events were added, not one")


def _repeated(transcript: bytes, session: str) -> Iterator[bytes]:
    """Its lines over and over, each time with other ids, as one conversation."""
    for copy in itertools.count():
        for line in transcript.splitlines():
            record = json.loads(re.sub(rb"\b(toolu|msg)_", rb"\1_%d" % copy, line))
            for key in ("uuid", "parentUuid"):
                if key in record:
                    record[key] = f"{copy}-{record[key]}"
            yield f"{json.dumps(record | {'sessionId': session})}\n".encode()
