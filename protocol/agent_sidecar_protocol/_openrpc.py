"""The method table as an OpenRPC document."""

import inspect
import json
from typing import Any, get_args

from ._json_schema import Schemas, docstring
from ._loading import load_declarations
from .errors import ErrorKind
from .payloads import PAYLOADS
from .table import MESSAGES, PROTOCOL_VERSION, Hook, Message, Notice, Read, Surface, Write

_KINDS = {Read: "read", Write: "write", Hook: "hook", Notice: "notice"}

TOPICS = {
    "opening": "Opening and closing",
    "runs": "Runs",
    "events": "Events",
    "event_deletion": "Deleting events",
    "messages": "The history for a model",
    "usage": "Tokens and cost",
    "checkpoints": "Checkpoints",
    "file_edits": "File edits",
    "diffs": "Diffs",
    "rewind": "Rewind and undo",
    "restore": "Restoring after a crash",
    "sessions": "Listing, forking and deleting",
    "worktrees": "Forks with their own files",
    "search": "Search",
    "changes": "Watching for changes",
    "turns": "Turns",
    "local_turns": "Local turns",
    "records": "Metadata, drafts and review marks",
    "batch": "Several calls as one",
    "attachments": "Attachments",
    "transfer": "Import and export",
    "snapshots": "Snapshots",
    "upkeep": "Upkeep",
    "erasing": "Erasing a secret",
    "lifecycle": "Waiting for writes",
    "sandboxes": "The life of a sandbox",
    "sandbox_work": "Files and commands in a sandbox",
    "sandbox_hosting": "A host's own provider",
}
"""The title of each module of declarations, in the order of the reference."""

_DESCRIPTION = (
    "JSON-RPC 2.0 in LSP's frames on stdio, between LSP's `initialize` and `shutdown`. "
    "A host sends the methods whose `x-kind` is `read` or `write`, and may send a write as a "
    "notification. The sidecar sends a `hook` as a request and a `notice` as a notification. "
    "Any call may fail with one of `components.errors`. "
    "`components.x-event-payloads` has the payload of each type of event that has a meaning."
)


def openrpc_json() -> str:
    return json.dumps(openrpc(), indent=2) + "\n"


def openrpc() -> dict[str, Any]:
    load_declarations()
    schemas = Schemas()
    messages = sorted(MESSAGES.values(), key=_topic_order)
    topics = {_topic(message): inspect.getmodule(message) for message in messages}
    methods = [_method(message, schemas) for message in messages]
    events = {type: schemas.of(payload) for type, payload in PAYLOADS.items()}
    return {
        "openrpc": "1.3.2",
        "info": {
            "title": "agent-sidecar",
            "version": str(PROTOCOL_VERSION),
            "description": _DESCRIPTION,
        },
        "methods": methods,
        "components": {
            "schemas": dict(sorted(schemas.components.items())),
            "x-event-payloads": events,
            "errors": {kind.value: _error(kind) for kind in ErrorKind},
            "tags": {
                topic: {"name": topic, "description": docstring(module)}
                for topic, module in topics.items()
            },
        },
    }


def _topic(message: type[Message[Any]]) -> str:
    return message.__module__.rpartition(".")[2]


def _topic_order(message: type[Message[Any]]) -> tuple[int, int]:
    return get_args(Surface).index(message.surface), list(TOPICS).index(_topic(message))


def _method(message: type[Message[Any]], schemas: Schemas) -> dict[str, Any]:
    params = schemas.record(message)
    method: dict[str, Any] = {
        "name": message.method,
        "description": docstring(message),
        "tags": [{"$ref": f"#/components/tags/{_topic(message)}"}],
        "x-surface": message.surface,
        "x-kind": next(kind for base, kind in _KINDS.items() if issubclass(message, base)),
        "x-direction": "serverToClient" if issubclass(message, Hook | Notice) else "clientToServer",
        "x-params-type": message.__name__,
        "paramStructure": "by-name",
        "params": [
            {"name": name, "required": name in params["required"], "schema": schema}
            for name, schema in params["properties"].items()
        ],
    }
    if not issubclass(message, Notice):  # to OpenRPC, a method without a result is a notification
        method["result"] = {"name": "result", "schema": schemas.of(message.result_type)}
    return method


def _error(kind: ErrorKind) -> dict[str, Any]:
    return {"code": kind.code, "message": kind.meaning, "data": {"kind": kind.value}}
