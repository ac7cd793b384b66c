"""Handlers for attachments."""

import agent_sidecar_protocol as wire

from ...sessions import attachments
from ...support import given_files
from ..context import Context
from . import on_worker


@on_worker(wire.PutAttachment)
def put_attachment(context: Context, params: wire.PutAttachment) -> None:
    if (content := given_files.content("content", params.content, params.content_from)) is None:
        raise wire.SidecarError(
            wire.ErrorKind.INVALID_PARAMS, "params.content: required field missing"
        )
    attachments.put(context.storage, params.session, params.name, content)


@on_worker(wire.ReadAttachment)
def read_attachment(context: Context, params: wire.ReadAttachment) -> bytes | None:
    return attachments.read(context.storage, params.session, params.name)


@on_worker(wire.GetAttachmentPath)
def get_attachment_path(context: Context, params: wire.GetAttachmentPath) -> str | None:
    path = attachments.usable_path(context.storage, params.session, params.name)
    return None if path is None else str(path)


@on_worker(wire.ListAttachments)
def list_attachments(context: Context, params: wire.ListAttachments) -> list[str]:
    return sorted(attachments.by_name(context.storage, params.session))


@on_worker(wire.DeleteAttachment)
def delete_attachment(context: Context, params: wire.DeleteAttachment) -> None:
    attachments.delete(context.storage, params.session, params.name)
