"""The places where a run's tools work: who owns each, and what becomes of it when the run ends.

A sandbox is named by `provider` and `sandbox` together.
"""

from typing import Literal, TypeAlias

import attrs

from ..table import Count, Json, Path, Read, SessionRef, Write, omitted_if_none

__all__ = [
    "CreateSandbox",
    "DestroySandbox",
    "EndSandbox",
    "EndedRun",
    "ExpireSandboxes",
    "ForkSandbox",
    "GetSandbox",
    "ListSandboxActions",
    "ListSandboxes",
    "PauseSandbox",
    "RestoreSandbox",
    "ResumeSandbox",
    "RetrySandboxAction",
    "Sandbox",
    "SandboxAction",
    "SandboxBinding",
    "SandboxCapability",
    "SandboxList",
    "SandboxMode",
    "SandboxPolicy",
    "SandboxSnapshot",
    "SnapshotSandbox",
    "StartSandbox",
]

SandboxCapability: TypeAlias = Literal["pause", "fork", "snapshot", "exec"]
SandboxMode: TypeAlias = Literal["new", "continue", "fork", "inherit"]
SandboxPolicy: TypeAlias = Literal["destroy", "pause", "keep", "pause-until-parent-close"]


@attrs.frozen(kw_only=True)
class Sandbox:
    """`folder` is where its files lie on this machine, if they do. `source` is what it forked.

    `providerState` is what its provider reported, such as a URL. `sandbox/list` leaves it out.
    """

    provider: str
    sandbox: str
    state: Literal["running", "paused", "destroyed"]
    owner: str | None = None
    policy: SandboxPolicy | None = None
    source: str | None = None
    folder: str | None = None
    ttl_seconds: int | None = None
    expires_at: int | None = None
    provider_state: Json = omitted_if_none()


@attrs.frozen(kw_only=True)
class SandboxSnapshot:
    """`snapshot` is the id for `sandbox/restore`, and `sandbox` is what it was taken of."""

    provider: str
    snapshot: str
    sandbox: str
    created_at: int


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

    With `new` and `fork`, `options` go to the provider. They are never stored.
    """

    method = "sandbox/start"
    surface = "sandbox"

    session: SessionRef
    provider: str
    mode: SandboxMode = "new"
    source: str | None = None
    folder: Path | None = None
    policy: SandboxPolicy | None = None
    default_policy: SandboxPolicy | None = None
    ttl_seconds: Count | None = None
    options: Json = omitted_if_none()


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
    surface = "sandbox"

    session: SessionRef


@attrs.frozen(kw_only=True)
class SandboxList:
    """`orphans` are the `bindings` whose process died or whose session is gone: end them."""

    sandboxes: list[Sandbox]
    bindings: list[SandboxBinding]
    orphans: list[SandboxBinding]
    snapshots: list[SandboxSnapshot] | None = omitted_if_none()


@attrs.frozen(kw_only=True)
class ListSandboxes(Read[SandboxList]):
    """The sandboxes that are not destroyed and the open runs, oldest first: all, or a session's.

    With `snapshots`, also the snapshots: all, or those of any sandbox that the session has had.
    """

    method = "sandbox/list"
    surface = "sandbox"

    session: SessionRef | None = None
    snapshots: bool = False


@attrs.frozen(kw_only=True)
class ListSandboxActions(Read[list[SandboxAction]]):
    """The actions that are pending or failed, oldest first."""

    method = "sandbox/actions"
    surface = "sandbox"


@attrs.frozen(kw_only=True)
class RetrySandboxAction(Write[SandboxAction]):
    """Tries again an action that failed, or whose process died. One that is done stays so.

    To make a sandbox that was given `options`, give them again.
    """

    method = "sandbox/retry"
    surface = "sandbox"

    action: str
    options: Json = omitted_if_none()


@attrs.frozen(kw_only=True)
class ExpireSandboxes(Write[list[SandboxAction]]):
    """Destroys paused sandboxes that are past their time to live. It also runs once a minute."""

    method = "sandbox/expire"
    surface = "sandbox"


@attrs.frozen(kw_only=True)
class CreateSandbox(Write[Sandbox]):
    """Makes a sandbox that no run owns, empty or with the files of `folder`."""

    method = "sandbox/create"
    surface = "sandbox"

    provider: str
    folder: Path | None = None
    options: Json = omitted_if_none()


@attrs.frozen(kw_only=True)
class RestoreSandbox(Write[Sandbox]):
    """Makes a sandbox that no run owns from what `sandbox/snapshot` saved."""

    method = "sandbox/restore"
    surface = "sandbox"

    provider: str
    snapshot: str
    options: Json = omitted_if_none()


@attrs.frozen(kw_only=True)
class _OnSandbox:
    provider: str
    sandbox: str


@attrs.frozen(kw_only=True)
class GetSandbox(_OnSandbox, Read[Sandbox]):
    """A sandbox's record, even if it is destroyed."""

    method = "sandbox/get"
    surface = "sandbox"


@attrs.frozen(kw_only=True)
class DestroySandbox(_OnSandbox, Write[Sandbox]):
    """Destroys a sandbox that no open run uses. Twice is the same as once."""

    method = "sandbox/destroy"
    surface = "sandbox"


@attrs.frozen(kw_only=True)
class PauseSandbox(_OnSandbox, Write[Sandbox]):
    """Pauses a sandbox that no open run uses. After `ttlSeconds` of pause it is destroyed."""

    method = "sandbox/pause"
    surface = "sandbox"

    ttl_seconds: Count | None = None


@attrs.frozen(kw_only=True)
class ResumeSandbox(_OnSandbox, Write[Sandbox]):
    """Lets a paused sandbox run again, without an owner."""

    method = "sandbox/resume"
    surface = "sandbox"


@attrs.frozen(kw_only=True)
class ForkSandbox(_OnSandbox, Write[Sandbox]):
    """Makes a full, independent copy that no run owns."""

    method = "sandbox/fork"
    surface = "sandbox"

    options: Json = omitted_if_none()


@attrs.frozen(kw_only=True)
class SnapshotSandbox(_OnSandbox, Write[str]):
    """Saves a sandbox's files with its provider, and gives an id for `sandbox/restore`.

    `sandbox/list` can name each snapshot's provider and sandbox.
    """

    method = "sandbox/snapshot"
    surface = "sandbox"
