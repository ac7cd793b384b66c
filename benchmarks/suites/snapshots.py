"""The memory that it takes to export a 1 GB snapshot, and to import it elsewhere."""

import random
from collections.abc import Iterator
from pathlib import Path

from ..driver import Driver
from ..measure import MB, Figure, seconds_and_memory

MEGABYTES = [600, *[1] * 400]
"""Of each file. The first is too large to be held whole within the target."""


def run(folder: Path) -> Iterator[Figure]:
    files, archive = folder / "files", folder / "snapshot.tar"
    _fill(files)
    mount = {"kind": "folder", "mode": "write", "content": "captured", "path": str(files)}
    with Driver.sidecar(folder / "here") as driver:
        driver.call("session/open", session="s")
        driver.call("environment/set", session="s", environment={"mounts": {"/data": mount}})
        yield _measure(driver, "snapshot/export", archive, session="s", target=str(archive))
    with Driver.sidecar(folder / "there") as driver:
        landed = folder / "landed"
        yield _measure(
            driver, "snapshot/import", archive, source=str(archive), destination=str(landed)
        )
    if sum(path.stat().st_size for path in landed.rglob("*")) < sum(MEGABYTES) * MB:
        raise RuntimeError("not all was restored")


def _fill(folder: Path) -> None:
    folder.mkdir()
    noise = random.Random(0)
    for number, megabytes in enumerate(MEGABYTES):
        with (folder / str(number)).open("wb") as file:
            file.writelines(noise.randbytes(MB) for _ in range(megabytes))


def _measure(driver: Driver, method: str, archive: Path, **params: str) -> Figure:
    time, memory = seconds_and_memory(lambda: driver.call(method, **params), driver.process.pid)
    size = archive.stat().st_size
    return Figure(
        f"Peak resident memory of {method}, against the snapshot's size",
        f"{memory / MB:.0f} MB and {size / MB:,.0f} MB, in {time:.1f} s",
        memory / size,
        at_most=0.2,
    )
