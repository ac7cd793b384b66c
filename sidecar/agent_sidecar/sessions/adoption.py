"""Taking over a session that VS Code wrote, and keeping its file."""

import itertools
import os
import shutil
from pathlib import Path

import attrs

from agent_sidecar_protocol import ErrorKind, SidecarError

from ..store import session_file, side_data, summary
from ..store.database import Database
from ..store.summary import Summary
from ..store.whole_file import vscode
from ..support import files, layout
from ..support.layout import DATABASE
from .data_dir import DataDir, is_foreign


def adopt(data_dir: DataDir, folder: Path, wanted: Summary) -> None:
    with data_dir.presence.scratch() as scratch, data_dir.presence.changing(folder.name):
        if not is_foreign(folder):
            return  # another process was first
        _convert(folder / DATABASE, scratch / DATABASE, wanted)
        folder.chmod(0o700)
        _keep_original(folder / DATABASE)
        home = data_dir.folder(wanted.id)
        if folder != home:
            # The original moves first: a crash then leaves a foreign file where we look for one.
            files.move(folder, home)
        files.move(scratch / DATABASE, home / DATABASE)


def read_vscode(db: Database, original: Path, wanted: Summary) -> None:
    """Fill a draft from VS Code's file, which is opened for writing."""
    vscode.copy_into(db, original)
    written_at = original.stat().st_mtime_ns // 1000
    title = side_data.metadata(db, vscode.TITLE_KEY) or wanted.title
    summary.write(
        db, attrs.evolve(wanted, title=title, created_at=written_at, updated_at=written_at)
    )


def _convert(original: Path, target: Path, wanted: Summary) -> None:
    with session_file.draft(target) as db:
        read_vscode(db, original, wanted)
    files.sync(target)
    # Reading rolled back what a crash had left, so a journal that is still there is a live one.
    for suffix in ("-journal", "-wal"):
        journal = original.with_name(original.name + suffix)
        if journal.exists() and journal.stat().st_size:
            raise SidecarError(ErrorKind.BUSY, f"another program is writing to {original}")


def _keep_original(original: Path) -> None:
    """A hard link, so that it also gets whatever a VS Code that has it open still writes."""
    for suffix in itertools.chain([""], (f"-{number}" for number in itertools.count(2))):
        kept = original.with_name(layout.ADOPTED.format(suffix))
        if not kept.exists():
            break
        if kept.samefile(original):
            return
    try:
        os.link(original, kept)
    except OSError:
        with files.new_file(kept, kept.with_name(files.draft_name())) as draft:
            shutil.copyfile(original, draft)
    files.sync(original.parent)
