"""The places where a run's tools work: who owns each, and what becomes of it when the run ends.

A sandbox is named by `provider` and `sandbox` together. Paths in it are relative, with `/`.
"""

from typing import Literal, TypeAlias

import attrs

from ..table import Count, Hook, Path, Read, SessionRef, Write

__all__ = [
    "AppendSandboxFile",
    "CommandResult",
    "CopySandboxFile",
    "CreateSandbox",
    "DestroySandbox",
    "EndSandbox",
    "EndedRun",
    "ExpireSandboxes",
    "ForkSandbox",
    "GetSandbox",
    "HostProvider",
    "ListSandboxActions",
    "ListSandboxFolder",
    "ListSandboxes",
    "MakeSandboxFolder",
    "MoveSandboxFile",
    "PauseSandbox",
    "ProvideSandbox",
    "Provided",
    "ReadSandboxFile",
    "ReadSandboxLink",
    "RemoveSandboxFile",
    "RestoreSandbox",
    "ResumeSandbox",
    "RetrySandboxAction",
    "RunCommand",
    "Sandbox",
    "SandboxAction",
    "SandboxBinding",
    "SandboxCapability",
    "SandboxEntry",
    "SandboxList",
    "SandboxMode",
    "SandboxPolicy",
    "SnapshotSandbox",
    "StartSandbox",
    "StatSandboxFile",
    "WriteSandboxFile",
]

SandboxCapability: TypeAlias = Literal["pause", "fork", "snapshot", "exec"]
SandboxMode: TypeAlias = Literal["new", "continue", "fork", "inherit"]
SandboxPolicy: TypeAlias = Literal["destroy", "pause", "keep", "pause-until-parent-close"]


@attrs.frozen(kw_only=True)
class Sandbox:
    """`folder` is where its files lie on this machine, if they do. `source` is what it forked."""

    provider: str
    sandbox: str
    state: Literal["running", "paused", "destroyed"]
    owner: str | None = None
    policy: SandboxPolicy | None = None
    source: str | None = None
    folder: str | None = None
    ttl_seconds: int | None = None
    expires_at: int | None = None


@attrs.frozen(kw_only=True)
class SandboxAction:
    """Something asked of a provider. `sandbox` is absent while it has yet to be made."""

    action: str
    verb: Literal["create", "resume", "fork", "pause", "destroy"]
    provider: str
    sandbox: str | None = None
    status: Literal["pending", "done", "failed"]
    error: str | None = None


@attrs.frozen(kw_only=True)
class SandboxBinding:
    """An open run. With no `sandbox`, it was still starting, or only holds its children's."""

    session: str
    provider: str | None = None
    sandbox: str | None = None
    mode: SandboxMode | None = None
    owned: bool = False


@attrs.frozen(kw_only=True)
class StartSandbox(Write[Sandbox]):
    """Gives a session's run a sandbox, and stores what is to become of it.

    `new` makes one, empty or with the files of `folder`. `continue` takes over `source`, `fork`
    copies it, and `inherit` uses it without owning it. The policy is `policy`, else a subagent's
    `defaultPolicy`, else `destroy`. If the provider fails, the run is ended.
    """

    method = "sandbox/start"

    session: SessionRef
    provider: str
    mode: SandboxMode = "new"
    source: str | None = None
    folder: Path | None = None
    policy: SandboxPolicy | None = None
    default_policy: SandboxPolicy | None = None
    ttl_seconds: Count | None = None


@attrs.frozen(kw_only=True)
class EndedRun:
    """An action that failed is listed as such, and does not fail the call."""

    session: str
    provider: str | None = None
    sandbox: str | None = None
    actions: list[SandboxAction]


@attrs.frozen(kw_only=True)
class EndSandbox(Write[EndedRun]):
    """Ends a session's run, however it went, and applies its policy. Twice is the same as once."""

    method = "sandbox/end"

    session: SessionRef


@attrs.frozen(kw_only=True)
class SandboxList:
    """`orphans` are the `bindings` whose process died or whose session is gone: end them."""

    sandboxes: list[Sandbox]
    bindings: list[SandboxBinding]
    orphans: list[SandboxBinding]


@attrs.frozen(kw_only=True)
class ListSandboxes(Read[SandboxList]):
    """The sandboxes that are not destroyed and the open runs, oldest first: all, or a session's."""

    method = "sandbox/list"

    session: SessionRef | None = None


@attrs.frozen(kw_only=True)
class ListSandboxActions(Read[list[SandboxAction]]):
    """The actions that are pending or failed, oldest first."""

    method = "sandbox/actions"


@attrs.frozen(kw_only=True)
class RetrySandboxAction(Write[SandboxAction]):
    """Tries again an action that failed, or whose process died. One that is done stays so."""

    method = "sandbox/retry"

    action: str


@attrs.frozen(kw_only=True)
class ExpireSandboxes(Write[list[SandboxAction]]):
    """Destroys paused sandboxes that are past their time to live. It also runs once a minute."""

    method = "sandbox/expire"


@attrs.frozen(kw_only=True)
class CreateSandbox(Write[Sandbox]):
    """Makes a sandbox that no run owns, empty or with the files of `folder`."""

    method = "sandbox/create"

    provider: str
    folder: Path | None = None


@attrs.frozen(kw_only=True)
class RestoreSandbox(Write[Sandbox]):
    """Makes a sandbox that no run owns from what `sandbox/snapshot` saved."""

    method = "sandbox/restore"

    provider: str
    snapshot: str


@attrs.frozen(kw_only=True)
class _OnSandbox:
    provider: str
    sandbox: str


@attrs.frozen(kw_only=True)
class _OnPath(_OnSandbox):
    path: str


@attrs.frozen(kw_only=True)
class GetSandbox(_OnSandbox, Read[Sandbox]):
    """A sandbox's record, even if it is destroyed."""

    method = "sandbox/get"


@attrs.frozen(kw_only=True)
class DestroySandbox(_OnSandbox, Write[Sandbox]):
    """Destroys a sandbox that no open run uses. Twice is the same as once."""

    method = "sandbox/destroy"


@attrs.frozen(kw_only=True)
class PauseSandbox(_OnSandbox, Write[Sandbox]):
    """Pauses a sandbox that no open run uses. After `ttlSeconds` of pause it is destroyed."""

    method = "sandbox/pause"

    ttl_seconds: Count | None = None


@attrs.frozen(kw_only=True)
class ResumeSandbox(_OnSandbox, Write[Sandbox]):
    """Lets a paused sandbox run again, without an owner."""

    method = "sandbox/resume"


@attrs.frozen(kw_only=True)
class ForkSandbox(_OnSandbox, Write[Sandbox]):
    """Makes a full, independent copy that no run owns."""

    method = "sandbox/fork"


@attrs.frozen(kw_only=True)
class SnapshotSandbox(_OnSandbox, Write[str]):
    """Saves a sandbox's files with its provider, and gives an id for `sandbox/restore`."""

    method = "sandbox/snapshot"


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


@attrs.frozen(kw_only=True)
class WriteSandboxFile(_OnPath, Write[None]):
    """Makes or replaces a file, and makes the folders above it."""

    method = "sandbox/writeFile"

    content: bytes


@attrs.frozen(kw_only=True)
class AppendSandboxFile(_OnPath, Write[None]):
    """Adds to the end of a file, which is made if it is missing."""

    method = "sandbox/appendFile"

    content: bytes


@attrs.frozen(kw_only=True)
class StatSandboxFile(_OnPath, Read[SandboxEntry]):
    """What lies at a path."""

    method = "sandbox/stat"


@attrs.frozen(kw_only=True)
class ListSandboxFolder(_OnSandbox, Read[list[SandboxEntry]]):
    """A folder's entries, sorted by name."""

    method = "sandbox/listFolder"

    path: str = "."


@attrs.frozen(kw_only=True)
class MakeSandboxFolder(_OnPath, Write[None]):
    """Makes a folder and those above it, unless they exist."""

    method = "sandbox/makeFolder"


@attrs.frozen(kw_only=True)
class RemoveSandboxFile(_OnPath, Write[None]):
    """Removes a file, a link or an empty folder; with `recursive`, any folder."""

    method = "sandbox/remove"

    recursive: bool = False


@attrs.frozen(kw_only=True)
class CopySandboxFile(_OnPath, Write[None]):
    """Copies a file or a whole folder to the path `target`."""

    method = "sandbox/copy"

    target: str


@attrs.frozen(kw_only=True)
class MoveSandboxFile(_OnPath, Write[None]):
    """Moves a file or a folder to the path `target`."""

    method = "sandbox/move"

    target: str


@attrs.frozen(kw_only=True)
class ReadSandboxLink(_OnPath, Read[str]):
    """What a symbolic link says."""

    method = "sandbox/readLink"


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

    command: list[str]
    cwd: str = "."
    env: dict[str, str] = attrs.Factory(dict)
    stdin: bytes | None = None
    timeout_ms: Count = 60_000
    max_output_bytes: Count = 1024 * 1024


@attrs.frozen(kw_only=True)
class HostProvider:
    """One of `initializationOptions.sandboxProviders`. The host answers within `timeoutMs`."""

    provider: str
    capabilities: list[SandboxCapability] = attrs.Factory(list)
    timeout_ms: Count = 60_000


@attrs.frozen(kw_only=True)
class Provided:
    """The one field that the operation gives, if any."""

    sandbox: str | None = None
    snapshot: str | None = None
    content: bytes | None = None
    entry: SandboxEntry | None = None
    entries: list[SandboxEntry] | None = None
    target: str | None = None
    result: CommandResult | None = None


@attrs.frozen(kw_only=True)
class ProvideSandbox(Hook[Provided | None]):
    """Asks a host's own provider to do one thing. Only the fields that it needs are set.

    `create`, `fork` and `restore` put `label` on a new `sandbox`, and `find` gives the one with
    that label, if any. An error that has one of the sidecar's codes reaches the caller as such.
    """

    method = "sandbox/provide"

    provider: str
    operation: Literal[
        "create",
        "find",
        "fork",
        "pause",
        "resume",
        "destroy",
        "snapshot",
        "restore",
        "readFile",
        "writeFile",
        "appendFile",
        "stat",
        "listFolder",
        "makeFolder",
        "remove",
        "copy",
        "move",
        "readLink",
        "run",
    ]
    sandbox: str | None = None
    label: str | None = None
    folder: str | None = None
    snapshot: str | None = None
    ttl_seconds: int | None = None
    path: str | None = None
    target: str | None = None
    content: bytes | None = None
    recursive: bool | None = None
    run: RunCommand | None = None
