"""Reading a long event log against a short one, and redacting a long string against a short one."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from agent_sidecar.support.redaction import redact_text

from ..driver import Driver
from ..measure import Figure, medians, resident, seconds

SHORT, LONG = 1_000, 100_000
PAGE = 200
CALLS = 10
TEXT = "Add retries to the HTTP client, and keep the public interface as it is. " * 3

Event = dict[str, Any]

ASK = {"type": "message", "payload": {"role": "user", "content": TEXT}}
ANSWER = {"type": "message", "payload": {"role": "assistant", "content": TEXT}}
CALL = {"type": "tool_call", "payload": {"id": "c", "name": "read", "arguments": '{"path":"a.py"}'}}
RESULT = {"type": "tool_result", "payload": {"toolCallId": "c", "status": "ok", "output": TEXT}}
USAGE = {"type": "provider_usage", "payload": {"inputTokens": 900, "outputTokens": 80}}
COMPACTION = {
    "type": "session_compaction",
    "payload": {"summary": TEXT, "compactedThroughSequence": 2},
}

# A log's opening, and the run that is repeated after it. The awkward ones put what the digest
# needs far from the end, or leave it out.
MIXES: dict[str, tuple[list[Event], list[Event]]] = {
    "ordinary turns": ([], [ASK, CALL, RESULT, CALL, RESULT, USAGE, ANSWER]),
    "a run of tool events": ([ASK, ANSWER, COMPACTION, ASK], [CALL, RESULT]),
    "a run of usage events": ([ASK, ANSWER] * 20 + [ASK, CALL], [USAGE]),
    "no answer": ([CALL], [ASK]),
    "no conversation": ([], [USAGE]),
}

# Each invites a pattern to scan far, fail and start again.
REPEATED = ["a", "a=", "token=x ", '"', "://a:", "eyJ-", "sk-", "-----BEGIN "]


def run(folder: Path) -> Iterator[Figure]:
    for number, (mix, (opening, repeated)) in enumerate(MIXES.items()):
        short, long = folder / f"{number}-short", folder / f"{number}-long"
        for data_dir, count in (short, SHORT), (long, LONG):
            _fill(data_dir, itertools.chain(opening, itertools.cycle(repeated)), count)
        # New processes, so that their memory is that of reading alone.
        with Driver.sidecar(long) as long_log, Driver.sidecar(short) as short_log:
            yield from _reads(mix, long_log, short_log)
    yield _redaction()


def _fill(data_dir: Path, events: Iterator[Event], count: int) -> None:
    with Driver.sidecar(data_dir) as sidecar:
        sidecar.call("session/open", session="s")
        for _ in range(count // SHORT):
            sidecar.call("event/append", session="s", events=list(itertools.islice(events, SHORT)))


def _reads(mix: str, long_log: Driver, short_log: Driver) -> Iterator[Figure]:
    def digest(sidecar: Driver, _: int) -> None:
        assert sidecar.call("session/resumeContext", session="s")["lines"]

    def page(sidecar: Driver, count: int) -> None:
        events = sidecar.call("event/list", session="s", after=count // 2, limit=PAGE)["events"]
        assert len(events) == PAGE

    def timed(read: Callable[[Driver, int], None], sidecar: Driver, count: int) -> float:
        return seconds(lambda: [read(sidecar, count) for _ in range(CALLS)]) / CALLS

    for sidecar in long_log, short_log:
        sidecar.call("session/open", session="s")
    against = f"{LONG:,} events against {SHORT:,}: {mix}"
    for work, read in ("resume context", digest), (f"a page of {PAGE}", page):
        long, short = medians(
            partial(timed, read, long_log, LONG), partial(timed, read, short_log, SHORT)
        )
        measured = f"{long * 1e3:.2f} ms and {short * 1e3:.2f} ms"
        yield Figure(f"{work}, {against}", measured, long / short, at_most=2)
    long, short = (resident(one.process.pid) for one in (long_log, short_log))
    measured = f"{long / 1e6:.1f} MB and {short / 1e6:.1f} MB"
    yield Figure(f"resident memory, {against}", measured, long / short, at_most=1.1)


def _redaction() -> Figure:
    def timed(unit: str, size: int) -> Callable[[], float]:
        # The opening gets the text past the checks that let harmless text skip the patterns.
        return partial(seconds, partial(redact_text, "a key: x://" + unit * (size // len(unit))))

    times = [
        medians(timed(unit, 10_000_000), timed(unit, 1_000_000), rounds=3) for unit in REPEATED
    ]
    long, short = max(times, key=lambda pair: pair[0] / pair[1])
    return Figure(
        f"redacting 10 MB against 1 MB, the worst of {len(REPEATED)} awkward strings",
        f"{long:.2f} s and {short:.2f} s",
        long / short,
        at_most=20,
    )
