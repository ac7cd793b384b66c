"""The whole data directory after many small edits of one file, against their raw size and B."""

import base64
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ..contest import growth, pipelined
from ..driver import Driver, encode
from ..measure import MB, Figure, seconds
from ..peers.in_process import InProcess
from ..workloads import edit_requests, size_on_disk, small_edits

EDITS = 500


def run(folder: Path) -> Iterator[Figure]:
    work = f"{EDITS * 10:,} edits against {EDITS}"
    growth_figures = list(growth(work, folder, _store, rounds=1))
    stored, tenfold = size_on_disk(folder / "1"), size_on_disk(folder / "10")
    _check_contents(folder / "1")
    with InProcess(folder / "b") as in_process:
        pipelined(in_process, partial(edit_requests, count=EDITS))
    raw = sum(len(side) for edit in small_edits(EDITS) for side in edit)
    for peer, theirs, target in ("raw size", raw, 50), ("B", size_on_disk(folder / "b"), 70):
        yield Figure(
            f"{EDITS} small edits of a 50 KB file: {peer}, against the whole data directory",
            f"{theirs / MB:.1f} MB and {stored / MB:.2f} MB",
            theirs / stored,
            at_least=target,
        )
    measured = f"{tenfold / MB:.2f} MB and {stored / MB:.2f} MB"
    yield Figure(f"{work}: disk", measured, tenfold / stored, at_most=10)
    yield from growth_figures


def _store(sidecar: Driver, scale: int) -> float:
    sidecar.open("s")
    frames = (encode([request])[0] for request in edit_requests("s", EDITS * scale))
    return sum(seconds(partial(sidecar.send, frame)) for frame in frames)


def _check_contents(data_dir: Path) -> None:
    with Driver.sidecar(data_dir) as sidecar:
        sidecar.open("s")
        for number, (_, after) in enumerate(small_edits(EDITS)):
            stored = sidecar.call(
                "fileEdit/readContent",
                session="s",
                toolCallId=f"call-{number}",
                filePath="/project/main.py",
            )
            assert base64.b64decode(stored["afterContent"]) == after
