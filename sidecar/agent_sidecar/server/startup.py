"""What happens before a process serves its first call."""

from pathlib import Path

from ..sessions.data_dir import JOURNAL
from ..sessions.host import Host


def open_host(root: Path, name: str | None) -> Host:
    host = Host(root, name)
    if any((root / JOURNAL).glob("*")):
        from ..snapshots import journal

        journal.recover(host)
    return host
