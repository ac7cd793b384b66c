"""Metadata, drafts and review marks. They belong to no turn, and their URIs are opaque."""

import attrs

from ..table import Count, Json, Read, SessionRef, Write

__all__ = [
    "Expected",
    "GetDraft",
    "GetManyMetadata",
    "GetMetadata",
    "IsReviewed",
    "ListReviewed",
    "MarkReviewed",
    "ReviewedFile",
    "SetDraft",
    "SetMetadata",
    "UnmarkReviewed",
]


@attrs.frozen(kw_only=True)
class ReviewedFile:
    """`nonce` stands for the version of the file that was reviewed."""

    uri: str
    nonce: str


@attrs.frozen(kw_only=True)
class Expected:
    """What a key must hold. Null says that it must be absent."""

    value: str | None = None


@attrs.frozen(kw_only=True)
class SetMetadata(Write[None]):
    """Stores a string under a key, or with `delete: true` removes the key. The last write wins.

    If the key does not hold what is `expected`, the call is a `conflict`, and `data.value` is what
    it holds. Keys that begin with `agentSidecar.` are the sidecar's own, and cannot be deleted.
    """

    method = "metadata/set"
    surface = "core"

    session: SessionRef
    key: str
    value: str | None = None
    delete: bool = False
    expected: Expected | None = None


@attrs.frozen(kw_only=True)
class GetMetadata(Read[str | None]):
    """The string under a key."""

    method = "metadata/get"
    surface = "core"

    session: SessionRef
    key: str


@attrs.frozen(kw_only=True)
class GetManyMetadata(Read[dict[str, str | None]]):
    """Each of the `keys` with its value or null, or else every key that begins with `prefix`.

    An empty prefix lists all but the sidecar's own keys. A list is in the order of code points, or
    `descending`. It holds only keys between `after` and `before`, and the first `limit` of them.
    """

    method = "metadata/getMany"
    surface = "core"

    session: SessionRef
    keys: list[str] | None = None
    prefix: str | None = None
    after: str | None = None
    before: str | None = None
    descending: bool = False
    limit: Count | None = None


@attrs.frozen(kw_only=True)
class SetDraft(Write[None]):
    """Stores any JSON value as a chat's draft. Null deletes it."""

    method = "draft/set"
    surface = "vscode"

    session: SessionRef
    chat: str
    draft: Json = None


@attrs.frozen(kw_only=True)
class GetDraft(Read[Json]):
    """A chat's draft, or null."""

    method = "draft/get"
    surface = "vscode"

    session: SessionRef
    chat: str


@attrs.frozen(kw_only=True)
class MarkReviewed(Write[None]):
    """Marks a version of a file as reviewed. A mark that exists keeps its place."""

    method = "review/mark"
    surface = "vscode"

    session: SessionRef
    uri: str
    nonce: str


@attrs.frozen(kw_only=True)
class UnmarkReviewed(Write[None]):
    """Removes a mark."""

    method = "review/unmark"
    surface = "vscode"

    session: SessionRef
    uri: str
    nonce: str


@attrs.frozen(kw_only=True)
class IsReviewed(Read[bool]):
    """Whether exactly this version of the file is marked."""

    method = "review/isReviewed"
    surface = "vscode"

    session: SessionRef
    uri: str
    nonce: str


@attrs.frozen(kw_only=True)
class ListReviewed(Read[list[ReviewedFile]]):
    """The marks in the order made: all of them, or those of one file."""

    method = "review/list"
    surface = "vscode"

    session: SessionRef
    uri: str | None = None
