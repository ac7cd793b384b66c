"""One portable file with a session, its children and its files. See [Snapshots](snapshots.md)."""

from typing import Literal, TypeAlias

import attrs

from ..table import Count, Json, Path, Read, SessionRef, Write, omitted_if_none

__all__ = [
    "CheckoutSnapshot",
    "CopySnapshot",
    "Environment",
    "ExportSnapshot",
    "Exported",
    "FinishedJob",
    "GetEnvironment",
    "ImportSnapshot",
    "Landed",
    "Mode",
    "Mount",
    "SetEnvironment",
    "UndoCheckout",
]

Mode: TypeAlias = Literal["read", "write", "exec"]


@attrs.frozen(kw_only=True)
class Mount:
    """A place that the agent can reach. The sidecar itself knows the kind `folder`, with a `path`.

    A snapshot holds the files of a `captured` one, only the `fingerprints` (relative path to
    SHA-256) of a `referenced` one, and nothing of a `live` one.
    """

    kind: str
    mode: Mode
    content: Literal["captured", "referenced", "live"]
    path: str | None = None
    config: Json = None
    fingerprints: dict[str, str] = attrs.Factory(dict)


@attrs.frozen(kw_only=True)
class FinishedJob:
    """`startedAt` is in milliseconds since 1970. Without `stderr`, `output` has both streams."""

    status: str
    exit_code: int | None = None
    output: bytes = b""
    stderr: bytes | None = omitted_if_none()
    command: str | None = omitted_if_none()
    cwd: str | None = omitted_if_none()
    started_at: int | None = omitted_if_none()


@attrs.frozen(kw_only=True)
class Environment:
    """What a host declares of a session. The sidecar stores restrictions; the host enforces them.

    `mounts` and `restrictions` are by prefix, such as `/data`, and `jobs` by id. `envTemplate` is
    for sessions made later, `tools` has the settings of each installed tool or MCP server by its
    name, and `profiles` holds the host's other settings.

    `secrets` marks values that a snapshot must redact whatever they look like. Each is a JSON
    pointer into this object, such as `/env/PIN` or `/mounts/~1db/config/dsn`.
    """

    mounts: dict[str, Mount] = attrs.Factory(dict)
    env: dict[str, str] = attrs.Factory(dict)
    env_template: dict[str, str] = attrs.Factory(dict)
    restrictions: dict[str, Mode] = attrs.Factory(dict)
    profiles: Json = None
    jobs: dict[str, FinishedJob] = attrs.Factory(dict)
    tools: dict[str, Json] | None = omitted_if_none()
    secrets: list[str] | None = omitted_if_none()


@attrs.frozen(kw_only=True)
class SetEnvironment(Write[None]):
    """Replaces a session's environment. Prefixes are normalised, and must then differ."""

    method = "environment/set"
    surface = "core"

    session: SessionRef
    environment: Environment


@attrs.frozen(kw_only=True)
class GetEnvironment(Read[Environment]):
    """A session's environment, which is empty until it is set."""

    method = "environment/get"
    surface = "core"

    session: SessionRef


@attrs.frozen(kw_only=True)
class Exported:
    """`redacted` has the locations that a restore must fill. `warnings` says what is missing."""

    sessions: list[str]
    redacted: list[str]
    warnings: list[str]


@attrs.frozen(kw_only=True)
class ExportSnapshot(Write[Exported]):
    """Saves a session, open or not, with its children, attachments, checkpoints and workspace.

    `target` is an absolute path or an object-store URL, and is whole or as it was. Credentials in
    environments are redacted; **events, metadata and files are not**.

    With `gatherFingerprints`, each referenced folder also gets the fingerprints, as of now, of the
    files in it that a tool call's arguments name.
    """

    method = "snapshot/export"
    surface = "core"

    session: SessionRef
    target: str
    overwrite: bool = False
    gather_fingerprints: bool = False
    work_done_token: int | str | None = None


@attrs.frozen(kw_only=True)
class Landed:
    """`sessions` maps each saved id to its id here, and `folders` each prefix to its place.

    `unverified` has the mounts whose content was not checked, `skippedMounts` those that a checkout
    found no match for, and `untouched` the children that it left alone.
    """

    session: str
    sessions: dict[str, str]
    folders: dict[str, str]
    workspace: str | None = None
    unverified: list[str]
    skipped_mounts: list[str] = attrs.Factory(list)
    untouched: list[str] = attrs.Factory(list)
    warnings: list[str]
    undo_id: str | None = None


@attrs.frozen(kw_only=True)
class _Gates:
    source: str
    overrides: dict[str, Json] = attrs.Factory(dict)
    restrictions: dict[str, Mode] = attrs.Factory(dict)
    mount_kinds: list[str] = attrs.Factory(list)
    forbidden_env: list[str] = attrs.Factory(list)
    drift: Literal["strict", "off"] = "strict"
    hashes: dict[str, str] = attrs.Factory(dict)
    max_bytes: Count = 64 * 1024**3
    work_done_token: int | str | None = None


@attrs.frozen(kw_only=True)
class ImportSnapshot(_Gates, Write[Landed]):
    """Loads a snapshot as new sessions, all or none. Everything is checked before anything lands.

    With `newSession` or `freshIds`, every session gets a new id. Captured files go to a new folder
    in the data directory, or to `destination`, which must be absent or empty; the paths that the
    sessions recorded then follow them there.

    `overrides` gives, by location, a value for each redacted one and a mount for each whose kind is
    neither `folder` nor in `mountKinds`. A captured mount's files go to the `path` of its override,
    if that gives one. `restrictions` can only narrow the saved ones.
    `forbiddenEnv` holds patterns such as `LD_*`. `hashes` gives the present SHA-256 of remote
    referenced files, by `<prefix>/<path>`. `maxBytes` bounds the size once unpacked.
    """

    method = "snapshot/import"
    surface = "core"

    new_session: SessionRef | None = None
    fresh_ids: bool = False
    destination: Path | None = None


@attrs.frozen(kw_only=True)
class CheckoutSnapshot(_Gates, Write[Landed]):
    """Takes the sessions of the same ids, and their captured folders, back to a snapshot.

    It passes the same checks as `snapshot/import`, and first saves the present state. Secrets that
    the live sessions have need no overrides, and each mode becomes the lower of the live and the
    saved one. Live profiles and tools stay, and live mounts keep their place and settings. A
    session that another process has open or owns is `busy`.
    """

    method = "snapshot/checkout"
    surface = "core"


@attrs.frozen(kw_only=True)
class UndoCheckout(Write[Landed]):
    """Checks out the state that a checkout saved. That too can be undone."""

    method = "snapshot/undoCheckout"
    surface = "core"

    undo_id: str
    work_done_token: int | str | None = None


@attrs.frozen(kw_only=True)
class CopySnapshot(Write[Landed]):
    """Saves and loads in one step, with new ids and with the live secrets."""

    method = "snapshot/copy"
    surface = "core"

    session: SessionRef
    new_session: SessionRef | None = None
    destination: Path | None = None
    work_done_token: int | str | None = None
