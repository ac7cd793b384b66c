"""Sandboxes that live and die with this process, and run no commands."""

import io
import threading
import uuid
from collections.abc import Iterator, Set
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import deepcopy
from pathlib import Path
from typing import IO, Any, Self, final

from agent_sidecar_protocol import (
    CommandResult,
    ErrorKind,
    RunCommand,
    SandboxCapability,
    SandboxEntry,
    SidecarError,
)

from ...support.task import Task
from ..provider import Made
from . import trees
from .confined import ConfinedFiles
from .options import apply_options


@final
class _MemoryFolder:
    def __init__(self) -> None:
        self._files: dict[str, bytes] = {}
        self._links: dict[str, str] = {}
        self._folders: dict[str, _MemoryFolder] = {}

    def names(self) -> list[str]:
        return [*self._files, *self._links, *self._folders]

    def entry(self, name: str) -> SandboxEntry | None:
        if name in self._files:
            return SandboxEntry(name=name, kind="file", size=len(self._files[name]))
        if name in self._folders or name == ".":
            return SandboxEntry(name=name, kind="folder")
        return SandboxEntry(name=name, kind="link") if name in self._links else None

    def permissions(self, name: str) -> int:
        return 0o666

    def enter(self, name: str) -> AbstractContextManager[Self]:
        return nullcontext(self if name == "." else self._folders[name])

    def reading(self, name: str) -> IO[bytes]:
        return io.BytesIO(self._files[name])

    @contextmanager
    def appending(self, name: str, permissions: int) -> Iterator[IO[bytes]]:
        yield (added := io.BytesIO())
        self._files[name] = self._files.get(name, b"") + added.getvalue()

    def read_link(self, name: str) -> str:
        return self._links[name]

    def make_link(self, name: str, target: str) -> None:
        self._links[name] = target

    def make_folder(self, name: str) -> None:
        self._folders[name] = type(self)()

    def make_removable(self, name: str) -> None:
        """Everything is."""

    def remove_file(self, name: str) -> None:
        self._files.pop(name, None)
        self._links.pop(name, None)

    def remove_folder(self, name: str) -> None:
        del self._folders[name]

    def rename(self, name: str, to: Self, new_name: str) -> None:
        to.remove_file(new_name)
        if name in self._files:
            to._files[new_name] = self._files.pop(name)
        elif name in self._links:
            to._links[new_name] = self._links.pop(name)
        else:
            to._folders[new_name] = self._folders.pop(name)


class MemoryProvider:
    capabilities: Set[SandboxCapability] = frozenset({"pause", "fork", "snapshot"})

    def __init__(self, root: Path) -> None:
        self._root = root
        self._lock = threading.Lock()
        self._sandboxes: dict[str, _MemoryFolder] = {}
        self._snapshots: dict[str, _MemoryFolder] = {}

    def create(self, label: str, folder: Path | None, options: Any) -> Made:
        made = _MemoryFolder()
        if folder is not None:
            trees.copy_in(trees.starting_folder(folder, self._root), made, self._root)
        return self._add(label, made, options)

    def find(self, label: str) -> str | None:
        return label if label in self._sandboxes else None

    def fork(self, sandbox: str, label: str, options: Any) -> Made:
        with self._open(sandbox) as source:
            return self._add(label, deepcopy(source), options)

    def pause(self, sandbox: str, ttl_seconds: int | None) -> None:
        _get(self._sandboxes, sandbox)

    def resume(self, sandbox: str) -> None:
        _get(self._sandboxes, sandbox)

    def destroy(self, sandbox: str) -> None:
        with self._open(sandbox):
            del self._sandboxes[sandbox]

    def snapshot(self, sandbox: str) -> str:
        snapshot = uuid.uuid4().hex
        with self._open(sandbox) as source:
            self._snapshots[snapshot] = deepcopy(source)
        return snapshot

    def restore(self, snapshot: str, label: str, options: Any) -> Made:
        return self._add(label, deepcopy(_get(self._snapshots, snapshot)), options)

    def folder(self, sandbox: str) -> None:
        _get(self._sandboxes, sandbox)

    def files(self, sandbox: str) -> ConfinedFiles:
        return ConfinedFiles(lambda: self._open(sandbox))

    def run(self, request: RunCommand, task: Task) -> CommandResult:
        raise SidecarError(ErrorKind.NOT_SUPPORTED, "a sandbox in memory cannot run commands")

    def _add(self, label: str, made: _MemoryFolder, options: Any) -> Made:
        apply_options(options, made)
        self._sandboxes[label] = made
        return Made(label)

    @contextmanager
    def _open(self, sandbox: str) -> Iterator[_MemoryFolder]:
        with self._lock:
            yield _get(self._sandboxes, sandbox)


def _get(kept: dict[str, _MemoryFolder], key: str) -> _MemoryFolder:
    if (found := kept.get(key)) is None:
        raise SidecarError(ErrorKind.SANDBOX_NOT_FOUND, f"this process's memory has no {key!r}")
    return found
