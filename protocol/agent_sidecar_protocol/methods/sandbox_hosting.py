"""A host's own sandbox provider, which answers requests from the sidecar."""

from typing import Literal

import attrs

from ..table import Count, Hook, Json, omitted_if_none
from .sandbox_work import CommandResult, RunCommand, SandboxEntry
from .sandboxes import SandboxCapability

__all__ = ["HostProvider", "ProvideSandbox", "Provided"]


@attrs.frozen(kw_only=True)
class HostProvider:
    """One of `initializationOptions.sandboxProviders`. The host answers within `timeoutMs`."""

    provider: str
    capabilities: list[SandboxCapability] = attrs.Factory(list)
    timeout_ms: Count = 60_000


@attrs.frozen(kw_only=True)
class Provided:
    """The one field that the operation gives, if any.

    `create`, `fork`, `restore` and `resume` may add `providerState`, which is kept for the host.
    """

    sandbox: str | None = None
    snapshot: str | None = None
    content: bytes | None = None
    entry: SandboxEntry | None = None
    entries: list[SandboxEntry] | None = None
    target: str | None = None
    result: CommandResult | None = None
    provider_state: Json = omitted_if_none()


@attrs.frozen(kw_only=True)
class ProvideSandbox(Hook[Provided | None]):
    """Asks a host's own provider to do one thing. Only the fields that it needs are set.

    `create`, `fork` and `restore` put `label` on a new `sandbox`, made with the caller's `options`,
    and `find` gives the one with that label, if any. An error with one of the sidecar's codes, or
    one of its kinds as `data.kind`, reaches the caller as such.
    """

    method = "sandbox/provide"
    surface = "sandbox"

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
    options: Json = omitted_if_none()
