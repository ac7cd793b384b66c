"""Named files that travel with a session, in its `attachments/` folder."""

import attrs

from ..table import Path, Read, SessionRef, Write, omitted_if_none

__all__ = [
    "DeleteAttachment",
    "GetAttachmentPath",
    "ListAttachments",
    "PutAttachment",
    "ReadAttachment",
]


@attrs.frozen(kw_only=True)
class PutAttachment(Write[None]):
    """Stores bytes under any name, replacing what was there in one step.

    Give `content`, or name a file to read as `contentFrom`. It must stay as it is until the reply.
    """

    method = "attachment/put"
    surface = "core"

    session: SessionRef
    name: str
    content: bytes | None = None
    content_from: Path | None = omitted_if_none()


@attrs.frozen(kw_only=True)
class ReadAttachment(Read[bytes | None]):
    """An attachment's bytes."""

    method = "attachment/read"
    surface = "core"

    session: SessionRef
    name: str


@attrs.frozen(kw_only=True)
class GetAttachmentPath(Read[str | None]):
    """A path to hand to an agent or a tool, with the name's own ending, such as `.JPG`.

    It follows later puts of that name. After a checkout, ask again. An unknown name gives null.
    """

    method = "attachment/path"
    surface = "core"

    session: SessionRef
    name: str


@attrs.frozen(kw_only=True)
class ListAttachments(Read[list[str]]):
    """The names, sorted. A file that another program put there is named by its relative path."""

    method = "attachment/list"
    surface = "core"

    session: SessionRef


@attrs.frozen(kw_only=True)
class DeleteAttachment(Write[None]):
    """Deletes an attachment. An unknown name is ignored."""

    method = "attachment/delete"
    surface = "core"

    session: SessionRef
    name: str
