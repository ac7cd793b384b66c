"""Handlers for metadata, drafts and review marks."""

from collections.abc import Mapping
from typing import Any

import agent_sidecar_protocol as wire
from agent_sidecar_protocol import ErrorKind, SidecarError

from ...store import side_data
from ...store.database import Database
from . import in_transaction

_SHORT_LIST = 100


@in_transaction(wire.SetMetadata)
def set_metadata(db: Database, params: wire.SetMetadata) -> None:
    if params.value is None and not params.delete:
        raise _invalid("params.value: required field missing")
    if params.value is not None and params.delete:
        raise _both("value", "delete")
    if params.delete and params.key.startswith(side_data.OWN_PREFIX):
        raise _invalid(f"params.key: keys under {side_data.OWN_PREFIX!r} are the sidecar's own")
    if params.expected and (stored := side_data.metadata(db, params.key)) != params.expected.value:
        message = f"the key {params.key[:100]!r} does not hold what was expected"
        raise SidecarError(ErrorKind.CONFLICT, message, value=stored)
    if params.value is None:
        side_data.delete_metadata(db, params.key)
    else:
        side_data.set_metadata(db, params.key, params.value)


@in_transaction(wire.GetMetadata)
def get_metadata(db: Database, params: wire.GetMetadata) -> str | None:
    return side_data.metadata(db, params.key)


def _is_long_list(params: wire.GetManyMetadata) -> bool:
    return params.prefix is not None and (params.limit is None or params.limit > _SHORT_LIST)


@in_transaction(wire.GetManyMetadata, slow=_is_long_list)
def get_many_metadata(db: Database, params: wire.GetManyMetadata) -> Mapping[str, str | None]:
    if params.keys is not None:
        if params != wire.GetManyMetadata(session=params.session, keys=params.keys):
            raise _both("keys", "a prefix with its options")
        return {key: side_data.metadata(db, key) for key in params.keys}
    if params.prefix is None:
        raise _invalid("params.keys: required field missing, unless there is a prefix")
    return side_data.list_metadata(
        db, params.prefix, params.after, params.before, params.limit, descending=params.descending
    )


@in_transaction(wire.SetDraft)
def set_draft(db: Database, params: wire.SetDraft) -> None:
    side_data.set_draft(db, params.chat, params.draft)


@in_transaction(wire.GetDraft)
def get_draft(db: Database, params: wire.GetDraft) -> Any:
    return side_data.draft(db, params.chat)


@in_transaction(wire.MarkReviewed)
def mark_reviewed(db: Database, params: wire.MarkReviewed) -> None:
    side_data.mark_reviewed(db, params.uri, params.nonce)


@in_transaction(wire.UnmarkReviewed)
def unmark_reviewed(db: Database, params: wire.UnmarkReviewed) -> None:
    side_data.unmark_reviewed(db, params.uri, params.nonce)


@in_transaction(wire.IsReviewed)
def is_reviewed(db: Database, params: wire.IsReviewed) -> bool:
    return side_data.is_reviewed(db, params.uri, params.nonce)


@in_transaction(wire.ListReviewed)
def list_reviewed(db: Database, params: wire.ListReviewed) -> list[wire.ReviewedFile]:
    return side_data.reviewed(db, params.uri)


def _invalid(message: str) -> SidecarError:
    return SidecarError(ErrorKind.INVALID_PARAMS, message)


def _both(one: str, other: str) -> SidecarError:
    return SidecarError(ErrorKind.CONFLICTING_OPTIONS, f"give {one} or {other}, not both")
