"""Builders of the events that make up a conversation."""


def typed(kind, payload=None):
    """An event whose payload may be any JSON value."""
    return {"type": kind, "payload": payload}


def message(role, content="text"):
    return typed("message", {"role": role, "content": content})


def call(call_id, **fields):
    return typed("tool_call", {"id": call_id, "name": "read", **fields})


def result(call_id, **fields):
    return typed("tool_result", {"toolCallId": call_id, "name": "read", "status": "ok", **fields})


def compaction(through, summary="summary"):
    return typed("session_compaction", {"summary": summary, "compactedThroughSequence": through})
