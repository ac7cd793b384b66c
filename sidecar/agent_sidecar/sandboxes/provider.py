"""What every sandbox provider does. It keeps no record of owners or states: the lifecycle does."""

from collections.abc import Set
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from agent_sidecar_protocol import CommandResult, RunCommand, SandboxCapability, SandboxEntry

from ..support.task import Task


class Files(Protocol):
    """One sandbox's files, as the calls of the same names describe them.

    A missing path is `fileNotFound`, and one that leads out of the sandbox is `invalidParams`.
    """

    def read_file(self, path: str) -> bytes: ...
    def write_file(self, path: str, content: bytes) -> None: ...
    def append_file(self, path: str, content: bytes) -> None: ...
    def stat(self, path: str) -> SandboxEntry: ...
    def list_folder(self, path: str) -> list[SandboxEntry]: ...
    def make_folder(self, path: str) -> None: ...
    def remove(self, path: str, recursive: bool) -> None: ...
    def copy(self, path: str, target: str) -> None: ...
    def move(self, path: str, target: str) -> None: ...
    def read_link(self, path: str) -> str: ...


class Made(NamedTuple):
    sandbox: str
    state: Any = None
    """JSON that the provider wants the host to have."""


class Provider(Protocol):
    """A maker of sandboxes.

    Called from many threads, and never for a capability that it lacks.

    A sandbox that is gone is `sandboxNotFound`, whatever is asked. A `label` is 32 hex digits and
    may serve as the id. It is used again only after what `find` gave for it was destroyed.
    `options` are the caller's JSON, or None.
    """

    @property
    def capabilities(self) -> Set[SandboxCapability]: ...

    def create(self, label: str, folder: Path | None, options: Any) -> Made:
        """A new sandbox, empty or with the files of `folder`."""

    def find(self, label: str) -> str | None:
        """The sandbox with this label, even one left half made, so that it can be destroyed."""

    def fork(self, sandbox: str, label: str, options: Any) -> Made: ...
    def pause(self, sandbox: str, ttl_seconds: int | None) -> None: ...

    def resume(self, sandbox: str) -> Any:
        """Its new state, or None to keep the last one."""

    def destroy(self, sandbox: str) -> None:
        """A command may still be running in it."""

    def snapshot(self, sandbox: str) -> str:
        """An id for `restore`, which outlives the sandbox."""

    def restore(self, snapshot: str, label: str, options: Any) -> Made:
        """`snapshot` is the caller's text, and an unknown one is `sandboxNotFound`."""

    def folder(self, sandbox: str) -> Path | None:
        """Where its files lie on this machine, if they do."""

    def files(self, sandbox: str) -> Files: ...

    def run(self, request: RunCommand, task: Task) -> CommandResult:
        """Call `task.step` often while waiting: it raises once the call is cancelled."""
