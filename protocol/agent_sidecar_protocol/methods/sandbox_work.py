"""Files and commands in a running sandbox. Paths are relative, with `/`, and never leave it."""

from typing import Literal

import attrs

from ..table import Count, Read, Write
from .sandboxes import _OnSandbox

__all__ = [
    "AppendSandboxFile",
    "CommandResult",
    "CopySandboxFile",
    "ListSandboxFolder",
    "MakeSandboxFolder",
    "MoveSandboxFile",
    "ReadSandboxFile",
    "ReadSandboxLink",
    "RemoveSandboxFile",
    "RunCommand",
    "SandboxEntry",
    "StatSandboxFile",
    "WriteSandboxFile",
]


@attrs.frozen(kw_only=True)
class _OnPath(_OnSandbox):
    path: str


@attrs.frozen(kw_only=True)
class SandboxEntry:
    """A link is described itself, not followed. `size` is in bytes, and 0 except for a file."""

    name: str
    kind: Literal["file", "folder", "link", "other"]
    size: int = 0


@attrs.frozen(kw_only=True)
class ReadSandboxFile(_OnPath, Read[bytes]):
    """A file's bytes."""

    method = "sandbox/readFile"
    surface = "sandbox"


@attrs.frozen(kw_only=True)
class WriteSandboxFile(_OnPath, Write[None]):
    """Makes or replaces a file, and makes the folders above it."""

    method = "sandbox/writeFile"
    surface = "sandbox"

    content: bytes


@attrs.frozen(kw_only=True)
class AppendSandboxFile(_OnPath, Write[None]):
    """Adds to the end of a file, which is made if it is missing."""

    method = "sandbox/appendFile"
    surface = "sandbox"

    content: bytes


@attrs.frozen(kw_only=True)
class StatSandboxFile(_OnPath, Read[SandboxEntry]):
    """What lies at a path."""

    method = "sandbox/stat"
    surface = "sandbox"


@attrs.frozen(kw_only=True)
class ListSandboxFolder(_OnSandbox, Read[list[SandboxEntry]]):
    """A folder's entries, sorted by name."""

    method = "sandbox/listFolder"
    surface = "sandbox"

    path: str = "."


@attrs.frozen(kw_only=True)
class MakeSandboxFolder(_OnPath, Write[None]):
    """Makes a folder and those above it, unless they exist."""

    method = "sandbox/makeFolder"
    surface = "sandbox"


@attrs.frozen(kw_only=True)
class RemoveSandboxFile(_OnPath, Write[None]):
    """Removes a file, a link or an empty folder; with `recursive`, any folder.

    With `force`, a missing path is no error.
    """

    method = "sandbox/remove"
    surface = "sandbox"

    recursive: bool = False
    force: bool = False


@attrs.frozen(kw_only=True)
class CopySandboxFile(_OnPath, Write[None]):
    """Copies a file or a whole folder to the path `target`."""

    method = "sandbox/copy"
    surface = "sandbox"

    target: str


@attrs.frozen(kw_only=True)
class MoveSandboxFile(_OnPath, Write[None]):
    """Moves a file or a folder to the path `target`."""

    method = "sandbox/move"
    surface = "sandbox"

    target: str


@attrs.frozen(kw_only=True)
class ReadSandboxLink(_OnPath, Read[str]):
    """What a symbolic link says."""

    method = "sandbox/readLink"
    surface = "sandbox"


@attrs.frozen(kw_only=True)
class CommandResult:
    """`exitCode` is absent if it was stopped. `truncated` says that output was left out."""

    exit_code: int | None = None
    stdout: bytes = b""
    stderr: bytes = b""
    timed_out: bool = False
    truncated: bool = False


@attrs.frozen(kw_only=True)
class RunCommand(_OnSandbox, Write[CommandResult]):
    """Runs a program with its arguments, without a shell, in the sandbox's folder `cwd`.

    Each stream keeps its first `maxOutputBytes`. Cancelling ends the command's process group.
    """

    method = "sandbox/run"
    surface = "sandbox"

    command: list[str]
    cwd: str = "."
    env: dict[str, str] = attrs.Factory(dict)
    stdin: bytes | None = None
    timeout_ms: Count = 60_000
    max_output_bytes: Count = 1024 * 1024
