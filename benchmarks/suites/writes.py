"""Pipelined durable writes, against apsw in the host's own process with a commit a write."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import apsw

from ..driver import Driver, encode
from ..measure import Figure, medians, seconds

WRITES = 5000
VALUE = "x" * 300


def run(folder: Path) -> Iterator[Figure]:
    keys = (f"key-{number}" for number in itertools.count())
    peer = apsw.Connection(str(folder / "peer.db"))
    peer.execute(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
        "CREATE TABLE metadata (key TEXT PRIMARY KEY, value TEXT)"
    ).fetchall()

    def in_process() -> float:
        rows = [(key, VALUE) for key in itertools.islice(keys, WRITES)]
        return seconds(
            lambda: [peer.execute("REPLACE INTO metadata VALUES (?, ?)", r) for r in rows]
        )

    def pipelined() -> float:
        frames = encode(
            ("metadata/set", {"session": "s", "key": key, "value": VALUE})
            for key in itertools.islice(keys, WRITES)
        )
        return seconds(lambda: sidecar.pipeline(frames))

    with Driver.sidecar(folder / "data") as sidecar:
        sidecar.call("session/open", session="s")
        ours, theirs = medians(pipelined, in_process)
    peer.close()
    yield Figure(
        "pipelined durable writes, against in-process apsw with WAL",
        f"{WRITES / ours:,.0f}/s and {WRITES / theirs:,.0f}/s",
        theirs / ours,
        at_least=3,
    )
