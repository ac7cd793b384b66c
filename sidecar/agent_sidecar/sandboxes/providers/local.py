"""Sandboxes that are folders in the data directory. Their commands are not isolated at all.

sandboxes/<provider>/<id>/            the files
sandboxes/<provider>/<id>.repository  names the repository, before a worktree is added to it
sandboxes/<provider>/<id>.whole       made last and removed first: without it, there is no sandbox
sandboxes/<provider>/snapshots/       the same again, for snapshots
"""

import os
import re
import time
import uuid
from collections.abc import Iterator, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from agent_sidecar_protocol import (
    CommandResult,
    ErrorKind,
    RunCommand,
    SandboxCapability,
    SidecarError,
)

from ...support import files, layout, locks
from ...support.task import Task
from ..provider import Made
from . import commands, trees, worktree
from .confined import ConfinedFiles
from .folder import DiskFolder
from .options import apply_options

# A host started from a git hook has these, and they would aim commands at the user's checkout.
_GIT_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


class Slot:
    """The place of one sandbox or snapshot."""

    def __init__(self, parent: Path, key: str) -> None:
        self._gone = SidecarError(ErrorKind.SANDBOX_NOT_FOUND, f"there is no {key!r} in {parent}")
        if not re.fullmatch("[0-9a-f]{32}", key):
            raise self._gone
        self.folder = parent / key
        self._repository = self.folder.with_suffix(".repository")
        self._whole = self.folder.with_suffix(".whole")

    def has_traces(self) -> bool:
        return any(path.exists() for path in (self.folder, self._repository, self._whole))

    def whole(self) -> "Slot":
        if not (self._whole.exists() and self.folder.is_dir()):
            raise self._gone.with_traceback(None)
        return self

    @contextmanager
    def filling(self, options: Any = None) -> Iterator[DiskFolder]:
        files.make_folder(self.folder)
        try:
            with DiskFolder.open(self.folder) as folder:
                yield folder
                apply_options(options, folder)
            files.create_file(self._whole)
            files.sync(self.folder.parent)
        except BaseException:
            self.clear()
            raise

    def become_worktree(self, source: worktree.Checkout) -> None:
        if commit := source.head():
            with self._repository.open("xb") as record:
                record.write(os.fsencode(source.repository()))
            files.sync(self._repository)
            files.sync(self.folder.parent)
            source.add_worktree(self.folder, commit)

    def registration(self) -> Path | None:
        """Its folder in the repository, if it was made as a worktree."""
        if not self._repository.exists() or not (recorded := self._repository.read_bytes()):
            return None
        return worktree.registration(Path(os.fsdecode(recorded)), self.folder)

    def copy_to(self, folder: DiskFolder) -> None:
        is_worktree = self.registration() is not None
        with DiskFolder.open(self.folder) as source:
            trees.copy_contents(source, folder, lambda path: path != ".git" or not is_worktree)
        self.whole()  # a copy of what was being destroyed may lack files

    def clear(self) -> None:
        self._whole.unlink(missing_ok=True)
        files.sync(self.folder.parent)
        if (registration := self.registration()) and registration.exists():
            _remove(registration)
        _remove(self.folder)
        self._repository.unlink(missing_ok=True)


def _remove(path: Path) -> None:
    """Tries again while a command that is about to be stopped still writes there."""
    since = time.monotonic()
    while True:
        try:
            with DiskFolder.open(path.parent) as parent:
                return trees.remove(parent, path.name)
        except OSError as error:
            if isinstance(error, PermissionError) or not locks.pause_before_retry(since):
                raise


class LocalProvider:
    capabilities: Set[SandboxCapability] = frozenset({"pause", "fork", "snapshot", "exec"})

    def __init__(self, root: Path, name: str) -> None:
        self._root = root
        self._home = layout.SANDBOXES.at(root) / name

    def create(self, label: str, folder: Path | None, options: Any) -> Made:
        source = folder and trees.starting_folder(folder, self._root)
        slot = self._new_slot(label)
        with slot.filling(options) as made:
            if source and (checkout := worktree.Checkout.at(source)):
                slot.become_worktree(checkout)
                trees.copy_in(source, made, self._root, checkout.unignored())
            elif source:
                trees.copy_in(source, made, self._root)
        return Made(label)

    def find(self, label: str) -> str | None:
        return label if Slot(self._home, label).has_traces() else None

    def fork(self, sandbox: str, label: str, options: Any) -> Made:
        source, slot = self._slot(sandbox), self._new_slot(label)
        with slot.filling(options) as made:
            if (registration := source.registration()) and registration.exists():
                slot.become_worktree(worktree.Checkout(registration, source.folder))
            source.copy_to(made)
        return Made(label)

    def pause(self, sandbox: str, ttl_seconds: int | None) -> None:
        self._slot(sandbox)

    def resume(self, sandbox: str) -> None:
        self._slot(sandbox)

    def destroy(self, sandbox: str) -> None:
        slot = Slot(self._home, sandbox)
        (slot if slot.has_traces() else slot.whole()).clear()

    def snapshot(self, sandbox: str) -> str:
        source, snapshot = self._slot(sandbox), uuid.uuid4().hex
        with Slot(self._home / "snapshots", snapshot).filling() as made:
            source.copy_to(made)
        return snapshot

    def restore(self, snapshot: str, label: str, options: Any) -> Made:
        source = Slot(self._home / "snapshots", snapshot).whole()
        with self._new_slot(label).filling(options) as made:
            source.copy_to(made)
        return Made(label)

    def folder(self, sandbox: str) -> Path:
        return self._slot(sandbox).folder

    def files(self, sandbox: str) -> ConfinedFiles:
        return ConfinedFiles(lambda: DiskFolder.open(self.folder(sandbox)))

    def run(self, request: RunCommand, task: Task) -> CommandResult:
        commands.validate(request)
        slot = self._slot(request.sandbox)
        cwd = self.files(request.sandbox).folder_parts(request.cwd)
        command, env = self._launch(request, slot.folder, cwd)

        def check() -> None:
            task.step("Running the command", 0)
            slot.whole()  # so that a destroy stops it, even another process's

        check()
        return commands.run(command, slot.folder.joinpath(*cwd), env, request, check)

    def _launch(
        self, request: RunCommand, folder: Path, cwd: list[str]
    ) -> tuple[list[str], dict[str, str]]:
        """The process to start, and its environment."""
        inherited = {name: text for name, text in os.environ.items() if name not in _GIT_LOCATIONS}
        return request.command, inherited | request.env

    def _slot(self, sandbox: str) -> Slot:
        return Slot(self._home, sandbox).whole()

    def _new_slot(self, label: str) -> Slot:
        return Slot(self._home, label)
