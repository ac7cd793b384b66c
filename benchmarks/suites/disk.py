"""The whole data directory after many small edits of one file, against their raw size."""

import base64
from collections.abc import Iterator
from pathlib import Path

from ..driver import Driver
from ..measure import Figure
from ..workloads import edit_params, size_on_disk, small_edits

EDITS = 500


def run(folder: Path) -> Iterator[Figure]:
    edits = list(small_edits(EDITS))
    with Driver.sidecar(folder) as sidecar:
        sidecar.call("session/open", session="s")
        for number, (before, after) in enumerate(edits):
            sidecar.call("fileEdit/store", **edit_params("s", number, before, after))
        for number, (_, after) in enumerate(edits):
            stored = sidecar.call(
                "fileEdit/readContent",
                session="s",
                toolCallId=f"call-{number}",
                filePath="/project/main.py",
            )
            assert base64.b64decode(stored["afterContent"]) == after
    raw, stored_bytes = sum(len(side) for edit in edits for side in edit), size_on_disk(folder)
    yield Figure(
        f"{EDITS} small edits of a 50 KB file, raw against stored",
        f"{raw / 1e6:.1f} MB and {stored_bytes / 1e6:.2f} MB",
        raw / stored_bytes,
        at_least=50,
    )
