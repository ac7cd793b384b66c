"""Finishing a landing that the first release committed to `journal/`, and was killed in.

Such an entry can only go forward. But where a session has been written since, the person has gone
on: that session and their files stay, and the snapshot's copy of it goes to the trash.
"""

import hashlib
import json
import logging
import stat
from contextlib import suppress
from pathlib import Path

import attrs

from agent_sidecar_protocol.converter import converter

from ..sessions import trash
from ..sessions.data_dir import read_summary
from ..sessions.storage import Storage
from ..store.undo_file import About
from ..support import files
from ..support.layout import ATTACHMENTS, DATABASE
from ..workspace import replacing
from ..workspace.disk import usual_bits
from ..workspace.plan import Plan
from ..workspace.states import FOLDER, folders_of

logger = logging.getLogger(__name__)


@attrs.frozen
class _FileStep:
    """One file to put back.

    It is done only while the file has the hash `expected`, which is None for an absent one.
    """

    path: str
    expected: str | None = None
    staged: str | None = None
    mode: int = 0


@attrs.frozen
class _FolderSteps:
    files: list[_FileStep]
    make: list[str]
    remove: list[str]


@attrs.frozen
class _Entry:
    moves: dict[str, str]
    sessions: dict[str, str]
    replaces: bool
    folders: dict[str, _FolderSteps]


def finish(storage: Storage, folder: Path) -> None:
    if (plan := folder / "plan.json").exists():
        entry = converter.structure(json.loads(plan.read_bytes()), _Entry)
        waiting = {folder / staged: one for staged, one in entry.sessions.items()}
        waiting = {staged: session for staged, session in waiting.items() if staged.exists()}
        since = plan.stat().st_mtime_ns // 1000
        has_gone_on = any(_is_in_use(storage, session, since) for session in waiting.values())
        for staged, target in entry.moves.items():
            if (folder / staged).exists():
                with suppress(FileNotFoundError, NotADirectoryError):
                    (storage.data_dir.root / target).rmdir()  # a destination may be an empty folder
                files.move(folder / staged, storage.data_dir.root / target)
        for number, (root, steps) in enumerate(entry.folders.items()):
            if Path(root).is_dir():
                saved = folder / f"{folder.name}-{number}.db"
                _change_files(Path(root), steps, saved, only_tidy=has_gone_on)
        for path, session in waiting.items():
            _land(storage, path, session, may_replace=entry.replaces and not has_gone_on)
        plan.unlink()
        files.sync(folder)
    files.remove_tree(folder)


def _is_in_use(storage: Storage, session: str, since: int) -> bool:
    folder, presence = storage.data_dir.folder(session), storage.data_dir.presence
    with presence.guard(folder.name):
        found = read_summary(folder, folder.name)
    is_open = presence.is_open_here(folder.name) or presence.is_open_elsewhere(folder.name)
    return is_open or (found is not None and found.updated_at > since)


def _change_files(root: Path, steps: _FolderSteps, saved: Path, *, only_tidy: bool) -> None:
    if saved.exists():  # from an earlier try
        replacing.roll_back(saved)
        saved.unlink()
    plan = Plan(root)
    for folder in folders_of(step.path for step in steps.files):
        draft = f"{folder}/{files.draft_name(saved.parent.name)}".removeprefix("/")
        if plan.disk.mode(draft):
            (root / draft).unlink()
    if only_tidy:
        return
    for step in (step for step in steps.files if not plan.disk.obstacle(step.path)):
        present = plan.disk.read(step.path)
        file = present if present and not stat.S_ISDIR(present.mode) else None
        if (file and hashlib.sha256(file.data).hexdigest()) != step.expected:
            continue
        if step.staged:
            plan.put(
                step.path,
                present,
                stat.S_IFREG | step.mode,
                (saved.parent / step.staged).read_bytes,
            )
        elif file:
            plan.put(step.path, present, 0)
    for folder in (one for one in (*steps.make, *steps.remove) if one not in plan.changes):
        present = plan.disk.read(folder)
        if folder in steps.make and not present:
            plan.put(folder, None, FOLDER | usual_bits(FOLDER))
        elif folder in steps.remove and present and stat.S_ISDIR(present.mode):
            plan.put(folder, present, 0)
    plan.complete([step.path for step in steps.files if not step.staged], keep=steps.make)
    replacing.save(
        draft_file := saved.with_name(files.draft_name()), About("", str(root), False), plan
    )
    files.sync(draft_file)
    files.move(draft_file, saved)
    replacing.apply(saved)
    replacing.finish(saved)
    saved.unlink()


def _land(storage: Storage, staged: Path, session: str, *, may_replace: bool) -> None:
    data_dir, folder = storage.data_dir, storage.data_dir.folder(session)
    with data_dir.presence.changing(folder.name):
        if (folder / DATABASE).exists() and not may_replace:
            logger.warning("session %r is in use, so a snapshot's copy goes to the trash", session)
            return trash.throw_away(data_dir, staged)
        if folder.exists():
            for name in files.names_in(folder):  # a host's own files and saved states stay
                if name != ATTACHMENTS and not name.startswith(DATABASE):
                    files.move(folder / name, staged / name)
            trash.throw_away(data_dir, folder)
        return files.move(staged, folder)
