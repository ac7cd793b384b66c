"""Handlers for metadata, drafts and review marks."""

from typing import Any

import agent_sidecar_protocol as wire

from ...store import side_data
from ...store.database import Database
from . import in_transaction


@in_transaction(wire.SetMetadata)
def set_metadata(db: Database, params: wire.SetMetadata) -> None:
    side_data.set_metadata(db, params.key, params.value)


@in_transaction(wire.GetMetadata)
def get_metadata(db: Database, params: wire.GetMetadata) -> str | None:
    return side_data.metadata(db, params.key)


@in_transaction(wire.GetManyMetadata)
def get_many_metadata(db: Database, params: wire.GetManyMetadata) -> dict[str, str | None]:
    return {key: side_data.metadata(db, key) for key in params.keys}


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
