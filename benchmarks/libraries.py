"""Data directories that are filled before a measurement starts."""

import itertools
import tempfile
from functools import cache
from pathlib import Path

from .driver import Driver, encode
from .workloads import edit_requests


def add_session(data_dir: Path, session: str, turns: int) -> None:
    """With one small edit of a 50 KB file in each turn."""
    folder = data_dir / "agentSessionData" / session
    folder.mkdir(parents=True)
    (folder / "session.db").write_bytes(_database(turns))


def add_small_sessions(data_dir: Path, count: int) -> None:
    """Their names are the numbers from 0."""
    for number in range(count):
        add_session(data_dir, str(number), turns=1)


@cache
def _database(turns: int) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        with Driver.sidecar(Path(folder)) as sidecar:
            sidecar.open("s")
            requests = edit_requests("s", turns)
            while frames := encode(itertools.islice(requests, 100)):
                sidecar.pipeline(frames)
        path = Path(folder, "agentSessionData/s/session.db")
        assert not path.with_name("session.db-wal").exists()
        return path.read_bytes()
