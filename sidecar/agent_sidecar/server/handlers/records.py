"""Handlers for metadata, drafts and review marks."""

from typing import Any

import agent_sidecar_protocol as wire

from ...store import records
from ...store.database import Database
from . import in_transaction


@in_transaction(wire.SetMetadata)
def set_metadata(db: Database, params: wire.SetMetadata) -> None:
    records.set_metadata(db, params.key, params.value)


@in_transaction(wire.GetMetadata)
def get_metadata(db: Database, params: wire.GetMetadata) -> str | None:
    return records.metadata(db, params.key)


@in_transaction(wire.GetManyMetadata)
def get_many_metadata(db: Database, params: wire.GetManyMetadata) -> dict[str, str | None]:
    return {key: records.metadata(db, key) for key in params.keys}


@in_transaction(wire.SetDraft)
def set_draft(db: Database, params: wire.SetDraft) -> None:
    records.set_draft(db, params.chat, params.draft)


@in_transaction(wire.GetDraft)
def get_draft(db: Database, params: wire.GetDraft) -> Any:
    return records.draft(db, params.chat)


@in_transaction(wire.MarkReviewed)
def mark_reviewed(db: Database, params: wire.MarkReviewed) -> None:
    records.mark_reviewed(db, params.uri, params.nonce)


@in_transaction(wire.UnmarkReviewed)
def unmark_reviewed(db: Database, params: wire.UnmarkReviewed) -> None:
    records.unmark_reviewed(db, params.uri, params.nonce)


@in_transaction(wire.IsReviewed)
def is_reviewed(db: Database, params: wire.IsReviewed) -> bool:
    return records.is_reviewed(db, params.uri, params.nonce)


@in_transaction(wire.ListReviewed)
def list_reviewed(db: Database, params: wire.ListReviewed) -> list[wire.ReviewedFile]:
    return records.reviewed(db, params.uri)
